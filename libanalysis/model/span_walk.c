#include "model/span_walk.h"

typedef struct instance_state {
    uint32_t
        outermost; /* one more than the index of its shallowest piece, the first among equals */
    bool seen;
} instance_state;

static instance_state *find_outermost_pieces(const pa_spans *spans) {
    const pa_span *pieces = spans->pieces.items;
    instance_state *states = calloc(spans->instances.count + 1, sizeof *states);
    for (uint32_t i = 0; states && i < spans->pieces.count; i++) {
        uint32_t *known = &states[pieces[i].instance].outermost;
        if (!*known || pieces[i].depth < pieces[*known - 1].depth)
            *known = i + 1;
    }
    return states;
}

bool pa_spans_walk(const pa_spans *spans, const pa_span_visitor *visitor) {
    PA_ARRAY(pa_span_visit) path = {0};
    instance_state *states = find_outermost_pieces(spans);
    bool ok = states != NULL;
    for (size_t i = 0; ok && i <= spans->pieces.count; i++) {
        const pa_span *span = i < spans->pieces.count ? &spans->pieces.items[i] : NULL;
        while (ok && path.count > (span ? span->depth : 0))
            ok = visitor->leave(visitor->context, &path.items[--path.count]);
        if (!ok || !span)
            break;
        instance_state *state = &states[span->instance];
        pa_span_visit visit = {span, span->duration, !state->seen, state->outermost == i + 1, 0};
        state->seen = true;
        pa_span_visit *parent = path.count ? &path.items[path.count - 1] : NULL;
        if (parent)
            parent->self -= span->duration;
        ok = visitor->enter(visitor->context, &visit, parent) && pa_array_push(&path, visit);
    }
    free(states);
    pa_array_free(&path);
    return ok;
}
