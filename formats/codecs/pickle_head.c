/* Telling pickles apart by their leading bytes. */
#include "codecs/pickle.h"
#include "codecs/pickle_ops.h"

enum {
    PEEKED_OPS = 256,
    MOST_PICKLES = 8 /* an old torch checkpoint has three plain ones before its first class */
};

static bool is_bookkeeping(pa_pickle_action action) {
    return action == PA_OP_FRAME || action == PA_OP_MEMOIZE || action == PA_OP_PUT;
}

/* `position` counts the opcodes before this one that are not bookkeeping. */
static void note_op(pa_pickle_opening *opening, const pa_pickle_op *op, size_t position) {
    if (op->action == PA_OP_TEXT && opening->text_count < PA_COUNT_OF(opening->texts)) {
        opening->texts[opening->text_count++] = op->bytes;
    } else if (op->action == PA_OP_DICT && position == 0) {
        opening->is_dict = true;
    } else if (op->action == PA_OP_GLOBAL && position == 0) {
        opening->name = op->bytes;
        opening->module = pa_slice_field(&opening->name, '\n');
    } else if (op->action == PA_OP_STACK_GLOBAL && position == 2 && opening->text_count == 2) {
        *opening = (pa_pickle_opening){.module = opening->texts[0], .name = opening->texts[1]};
    }
}

bool pa_pickle_peek(pa_slice head, pa_pickle_opening *opening) {
    *opening = (pa_pickle_opening){0};
    if (!pa_slice_starts(head, "\x80"))
        return false;
    pa_input input = pa_input_over(head);
    pa_error err = {0};
    pa_pickle_op op;
    if (!pa_pickle_next_op(&input, &op, &err))
        return false;
    size_t position = 0;
    for (int i = 0; i < PEEKED_OPS && op.action != PA_OP_STOP; i++) {
        if (!pa_pickle_next_op(&input, &op, &err))
            break;
        if (!is_bookkeeping(op.action))
            note_op(opening, &op, position++);
    }
    opening->is_dict |=
        pa_slice_is(opening->module, "collections") && pa_slice_is(opening->name, "OrderedDict");
    return position > 0 || err.code == PA_ERR_TRUNCATED;
}

bool pa_pickle_refuse(pa_slice head, pa_error *err) {
    pa_input input = pa_input_over(head);
    pa_pool pool = {0};
    pa_error found = {0};
    pa_pickle pickle = {.input = &input, .pool = &pool, .err = &found};
    pa_pickle_value root;
    int whole = 0;
    while (whole < MOST_PICKLES && pa_pickle_read(&pickle, &root))
        whole++;
    pa_pickle_free(&pickle);
    pa_pool_free(&pool);
    if (found.code == PA_ERR_FOREIGN && err->code == PA_OK)
        *err = found;
    return pa_fail_at_byte(err, PA_ERR_FOREIGN, 0, PA_PICKLE_NO_PROFILE);
}
