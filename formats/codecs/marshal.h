/* Python's marshal format, 2.7 and 3.x, pulled a token at a time. No tree of values is built. */
#ifndef PA_FORMATS_MARSHAL_H
#define PA_FORMATS_MARSHAL_H

#include "base/pool.h"
#include "codecs/bytes.h"
#include "stream/input.h"

typedef enum pa_marshal_type {
    PA_MARSHAL_NUMBER,
    PA_MARSHAL_TEXT,
    PA_MARSHAL_CONSTANT, /* None, True, False, or another value that no figure can be */
    PA_MARSHAL_TUPLE,    /* its `count` items follow; lists, sets and slices come as tuples too */
    PA_MARSHAL_DICT,     /* keys and values follow, up to PA_MARSHAL_END */
    PA_MARSHAL_END,
    PA_MARSHAL_CODE,  /* for pa_marshal_name_code */
    PA_MARSHAL_AGAIN, /* a container that came earlier, known by what the caller made of it */
} pa_marshal_type;

typedef struct pa_marshal_token {
    pa_marshal_type type;
    uint32_t slot; /* of a container that may come again; otherwise PA_NONE */
    union {
        double number;
        const char *text; /* interned */
        uint32_t count;
        struct {
            uint32_t role, id;
        } meaning; /* of PA_MARSHAL_AGAIN; role 0 until the caller has given one */
    } as;
} pa_marshal_token;

/* Set the first three fields and zero the rest. */
typedef struct pa_marshal {
    pa_input *input;
    pa_pool *pool;
    pa_error *err;
    uint64_t token_offset; /* where the last token started */
    PA_ARRAY(pa_marshal_token) remembered;
    PA_ARRAY(const char *) interned_by_python2;
} pa_marshal;

bool pa_marshal_next(pa_marshal *marshal, pa_marshal_token *token);

/* Takes the next value only if it is an ordinary int or float, as most of a dump's values are. */
static inline bool pa_marshal_plain_number(pa_marshal *marshal, double *number) {
    pa_input *input = marshal->input;
    if (pa_input_available(input) <= sizeof(double) || (*input->at != 'i' && *input->at != 'g'))
        return false;
    bool is_float = *input->at == 'g';
    marshal->token_offset = pa_input_offset(input);
    *number = is_float ? pa_double_of_bits(pa_little_u64(input->at + 1))
                       : (int32_t)pa_little_u32(input->at + 1);
    input->at += 1 + (is_float ? sizeof(double) : sizeof(int32_t));
    return true;
}

/* Steps over the code object that has just begun, and turns its token into text that names it. */
bool pa_marshal_name_code(pa_marshal *marshal, pa_marshal_token *code);

/* Says what a finished container stands for, in the caller's terms. `role` is not 0. */
static inline void pa_marshal_define(pa_marshal *marshal, const pa_marshal_token *container,
                                     uint32_t role, uint32_t id) {
    if (container->slot != PA_NONE) {
        marshal->remembered.items[container->slot].as.meaning.role = role;
        marshal->remembered.items[container->slot].as.meaning.id = id;
    }
}

void pa_marshal_free(pa_marshal *marshal);

#endif
