/* Stepping over a code object. `python -m profile` puts the script's in place of a function's name.
 * Its layout is fixed by the Python version, which the file does not state:
 *     4 integers (2.7), 5 (3.0 to 3.7, and from 3.11) or 6 (3.8 to 3.10), without type bytes;
 *     8 values; the first line, without a type byte; 1 value, or 2 from 3.11. */
#include "base/buffer.h"
#include "codecs/marshal.h"

enum {
    FEWEST_INTEGERS = 4,
    MOST_INTEGERS = 6,
    LEADING_VALUES = 8,
    TELLING_VALUE = 4, /* a tuple of free variables, or from 3.11 a string of their kinds */
};

typedef struct open_value {
    uint32_t done, count;
    bool is_code;
} open_value;

typedef struct skipper {
    pa_marshal *marshal;
    size_t integers;
    PA_ARRAY(open_value) open;
    const char *name;
} skipper;

/* The bytecode follows the integers, and a module's integers are too small to look like its type.
 */
static size_t count_integers(pa_input *input) {
    size_t count = FEWEST_INTEGERS;
    while (count < MOST_INTEGERS && pa_input_need(input, 4 * count + 1) &&
           (input->at[4 * count] & 0x7F) != 's')
        count++;
    return count;
}

static bool skip_integers(skipper *s, size_t count) {
    const char *bytes;
    return pa_input_take(s->marshal->input, 4 * count, "a code object", &bytes, s->marshal->err);
}

static bool open_code(skipper *s) {
    return skip_integers(s, s->integers) &&
           pa_array_push(&s->open, (open_value){0, LEADING_VALUES + 1, true});
}

static bool skip_item(skipper *s) {
    open_value *inner = &s->open.items[s->open.count - 1];
    pa_marshal_token token;
    if ((inner->is_code && inner->done == LEADING_VALUES && !skip_integers(s, 1)) ||
        !pa_marshal_next(s->marshal, &token))
        return false;
    if (inner->is_code && token.type == PA_MARSHAL_TEXT) {
        inner->count += inner->done == TELLING_VALUE;
        if (s->open.count == 1 && inner->done == LEADING_VALUES - 1)
            s->name = token.as.text;
    }
    inner->done++;
    if (token.type == PA_MARSHAL_TUPLE)
        return pa_array_push(&s->open, (open_value){0, token.as.count, false});
    return token.type != PA_MARSHAL_CODE || open_code(s);
}

bool pa_marshal_name_code(pa_marshal *marshal, pa_marshal_token *code) {
    skipper s = {marshal, count_integers(marshal->input), {0}, "?"};
    bool ok = open_code(&s);
    while (ok && s.open.count) {
        if (s.open.items[s.open.count - 1].done == s.open.items[s.open.count - 1].count)
            s.open.count--;
        else
            ok = skip_item(&s);
    }
    pa_buffer name = {0};
    ok = ok && pa_buffer_printf(&name, "<code object %s>", s.name);
    uint32_t slot = code->slot;
    *code = (pa_marshal_token){
        PA_MARSHAL_TEXT,
        PA_NONE,
        {.text = ok ? pa_pool_intern(marshal->pool, pa_buffer_slice(&name)) : NULL}};
    if (slot != PA_NONE)
        marshal->remembered.items[slot] = *code;
    pa_array_free(&name);
    pa_array_free(&s.open);
    return code->as.text != NULL;
}
