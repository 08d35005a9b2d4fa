/* A pickle's opcodes, pulled one at a time with their operands. Private to the pickle codec. */
#ifndef PA_FORMATS_PICKLE_OPS_H
#define PA_FORMATS_PICKLE_OPS_H

#include "stream/input.h"

/* Opcodes that differ only in the width of their operand are one action. */
typedef enum pa_pickle_action {
    PA_OP_UNKNOWN,
    PA_OP_PROTOCOL,
    PA_OP_FRAME,
    PA_OP_STOP,
    PA_OP_MARK,
    PA_OP_POP,
    PA_OP_POP_MARK,
    PA_OP_NONE,
    PA_OP_TRUE,
    PA_OP_FALSE,
    PA_OP_UNSIGNED,
    PA_OP_SIGNED,
    PA_OP_DECIMAL,
    PA_OP_FLOAT,
    PA_OP_TEXT,
    PA_OP_BYTES,
    PA_OP_SHORT_TUPLE,
    PA_OP_TUPLE,
    PA_OP_LIST,
    PA_OP_DICT,
    PA_OP_APPEND,
    PA_OP_APPENDS,
    PA_OP_SET_ITEM,
    PA_OP_SET_ITEMS,
    PA_OP_MEMOIZE,
    PA_OP_PUT,
    PA_OP_GET,
    PA_OP_GLOBAL,
    PA_OP_STACK_GLOBAL,
    PA_OP_CALL,
    PA_OP_BUILD,
} pa_pickle_action;

typedef struct pa_pickle_op {
    pa_pickle_action action;
    uint64_t number; /* a fixed-width operand, read as little-endian, or a short tuple's length */
    pa_slice bytes;  /* the operand, lent until the next read; a GLOBAL's is "module\nname" */
} pa_pickle_op;

bool pa_pickle_next_op(pa_input *input, pa_pickle_op *op, pa_error *err);

/* The items of an object. */
enum {
    PA_PICKLE_OBJECT_CLASS,
    PA_PICKLE_OBJECT_ARGUMENTS,
    PA_PICKLE_OBJECT_STATE
};

#define PA_PICKLE_NO_PROFILE "a Python pickle that holds no profile"

#endif
