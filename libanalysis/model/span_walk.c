#include "model/span_walk.h"

bool pa_take_span_census(const pa_spans *spans, pa_span_census *c) {
    const pa_span *pieces = spans->pieces.items;
    c->states = calloc(spans->instances.count + 1, sizeof *c->states);
    c->outermost = calloc(spans->instances.count + 1, sizeof *c->outermost);
    if (!c->states || !c->outermost)
        return false;
    bool any_is_split = false;
    for (size_t i = 0; i < spans->pieces.count; i++) {
        uint8_t *state = &c->states[pieces[i].instance];
        any_is_split |= *state != PA_NO_PIECE;
        *state = *state == PA_NO_PIECE ? PA_ONE_PIECE : PA_SEVERAL_PIECES;
    }
    for (uint32_t i = 0; any_is_split && i < spans->pieces.count; i++) {
        uint32_t *known = &c->outermost[pieces[i].instance];
        if (c->states[pieces[i].instance] == PA_SEVERAL_PIECES &&
            (!*known || pieces[i].depth < pieces[*known - 1].depth))
            *known = i + 1;
    }
    return true;
}

void pa_span_census_free(pa_span_census *census) {
    free(census->states);
    free(census->outermost);
}
