#include "codecs/pickle_ops.h"

enum {
    OLDEST_PROTOCOL = 2,
    NEWEST_PROTOCOL = 5,
    LONGEST_LINES = 1024
};

typedef enum operand_form {
    IMPLIED, /* by the opcode: `size` is its value */
    FIXED,   /* `size` bytes */
    COUNTED, /* a length of `size` bytes, then that many */
    LINES,   /* `size` lines */
} operand_form;

static const struct {
    uint8_t action, form, size;
} opcodes[256] = {
    [0x80] = {PA_OP_PROTOCOL, FIXED, 1},
    [0x95] = {PA_OP_FRAME, FIXED, 8},
    ['.'] = {PA_OP_STOP, IMPLIED, 0},
    ['('] = {PA_OP_MARK, IMPLIED, 0},
    ['0'] = {PA_OP_POP, IMPLIED, 0},
    ['1'] = {PA_OP_POP_MARK, IMPLIED, 0},
    ['N'] = {PA_OP_NONE, IMPLIED, 0},
    [0x88] = {PA_OP_TRUE, IMPLIED, 0},
    [0x89] = {PA_OP_FALSE, IMPLIED, 0},
    ['K'] = {PA_OP_UNSIGNED, FIXED, 1},
    ['M'] = {PA_OP_UNSIGNED, FIXED, 2},
    ['J'] = {PA_OP_SIGNED, FIXED, 4},
    [0x8A] = {PA_OP_SIGNED, COUNTED, 1},
    [0x8B] = {PA_OP_SIGNED, COUNTED, 4},
    ['I'] = {PA_OP_DECIMAL, LINES, 1}, /* Python 2's int of more than 32 bits */
    ['G'] = {PA_OP_FLOAT, FIXED, 8},
    [0x8C] = {PA_OP_TEXT, COUNTED, 1},
    ['X'] = {PA_OP_TEXT, COUNTED, 4},
    [0x8D] = {PA_OP_TEXT, COUNTED, 8},
    ['U'] = {PA_OP_TEXT, COUNTED, 1}, /* Python 2's str */
    ['T'] = {PA_OP_TEXT, COUNTED, 4},
    ['C'] = {PA_OP_BYTES, COUNTED, 1},
    ['B'] = {PA_OP_BYTES, COUNTED, 4},
    [0x8E] = {PA_OP_BYTES, COUNTED, 8},
    [0x96] = {PA_OP_BYTES, COUNTED, 8}, /* bytearray */
    [')'] = {PA_OP_SHORT_TUPLE, IMPLIED, 0},
    [0x85] = {PA_OP_SHORT_TUPLE, IMPLIED, 1},
    [0x86] = {PA_OP_SHORT_TUPLE, IMPLIED, 2},
    [0x87] = {PA_OP_SHORT_TUPLE, IMPLIED, 3},
    ['t'] = {PA_OP_TUPLE, IMPLIED, 0},
    [0x91] = {PA_OP_TUPLE, IMPLIED, 0}, /* frozenset */
    [']'] = {PA_OP_LIST, IMPLIED, 0},
    [0x8F] = {PA_OP_LIST, IMPLIED, 0}, /* set */
    ['}'] = {PA_OP_DICT, IMPLIED, 0},
    ['a'] = {PA_OP_APPEND, IMPLIED, 0},
    ['e'] = {PA_OP_APPENDS, IMPLIED, 0},
    [0x90] = {PA_OP_APPENDS, IMPLIED, 0}, /* to a set */
    ['s'] = {PA_OP_SET_ITEM, IMPLIED, 0},
    ['u'] = {PA_OP_SET_ITEMS, IMPLIED, 0},
    [0x94] = {PA_OP_MEMOIZE, IMPLIED, 0},
    ['q'] = {PA_OP_PUT, FIXED, 1},
    ['r'] = {PA_OP_PUT, FIXED, 4},
    ['h'] = {PA_OP_GET, FIXED, 1},
    ['j'] = {PA_OP_GET, FIXED, 4},
    ['c'] = {PA_OP_GLOBAL, LINES, 2},
    [0x93] = {PA_OP_STACK_GLOBAL, IMPLIED, 0},
    ['R'] = {PA_OP_CALL, IMPLIED, 0},
    [0x81] = {PA_OP_CALL, IMPLIED, 0},
    ['b'] = {PA_OP_BUILD, IMPLIED, 0},
};

static bool take_fixed(pa_input *input, size_t size, pa_pickle_op *op, pa_error *err) {
    op->bytes.length = size;
    if (!pa_input_take(input, size, "a number", &op->bytes.at, err))
        return false;
    op->number = 0;
    while (size--)
        op->number = op->number << 8 | (uint8_t)op->bytes.at[size];
    return true;
}

static bool take_counted(pa_input *input, size_t size, pa_pickle_op *op, pa_error *err) {
    if (!take_fixed(input, size, op, err))
        return false;
    op->bytes.length = op->number < SIZE_MAX ? (size_t)op->number : SIZE_MAX;
    return pa_input_take(input, op->bytes.length, "a value", &op->bytes.at, err);
}

static bool take_lines(pa_input *input, size_t count, pa_pickle_op *op, pa_error *err) {
    size_t length = 0;
    while (count && pa_input_need(input, length + 1)) {
        count -= input->at[length++] == '\n';
        if (length > LONGEST_LINES)
            return pa_fail_at_byte(err, PA_ERR_MALFORMED, pa_input_offset(input),
                                   "expected a name that ends with its line");
    }
    op->bytes.length = length - 1;
    return pa_input_take(input, length + count, "a name", &op->bytes.at, err);
}

static bool check_protocol(uint64_t protocol, uint64_t offset, pa_error *err) {
    return (protocol >= OLDEST_PROTOCOL && protocol <= NEWEST_PROTOCOL) ||
           pa_fail_at_byte(err, PA_ERR_MALFORMED, offset,
                           "pickle protocol %d is not one of %d to %d", (int)protocol,
                           OLDEST_PROTOCOL, NEWEST_PROTOCOL);
}

bool pa_pickle_next_op(pa_input *input, pa_pickle_op *op, pa_error *err) {
    uint64_t offset = pa_input_offset(input);
    if (!pa_input_need(input, 1))
        return pa_fail_at_byte(err, PA_ERR_TRUNCATED, offset,
                               "the file is cut short: the pickle has no end");
    uint8_t code = (uint8_t)*input->at++;
    size_t size = opcodes[code].size;
    *op = (pa_pickle_op){opcodes[code].action, size, {"", 0}};
    switch (opcodes[code].form) {
    case FIXED:
        return take_fixed(input, size, op, err) &&
               (op->action != PA_OP_PROTOCOL || check_protocol(op->number, offset, err));
    case COUNTED:
        return take_counted(input, size, op, err);
    case LINES:
        return take_lines(input, size, op, err);
    default:
        return op->action != PA_OP_UNKNOWN ||
               pa_fail_at_byte(err, PA_ERR_MALFORMED, offset,
                               "0x%02x is not a pickle opcode that any profile uses", code);
    }
}
