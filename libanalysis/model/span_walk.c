#include "model/span_walk.h"

enum {
    NO_PIECE,
    ONE_PIECE,
    SEVERAL_PIECES,
    SEVERAL_AND_MET
};

/* Both are by instance. Few instances have several pieces, so most of `outermost` is never touched
 * and takes no memory. */
typedef struct census {
    uint8_t *states;
    uint32_t
        *outermost; /* one more than the index of the shallowest piece, the first among equals */
} census;

static bool take_census(const pa_spans *spans, census *c) {
    const pa_span *pieces = spans->pieces.items;
    c->states = calloc(spans->instances.count + 1, sizeof *c->states);
    c->outermost = calloc(spans->instances.count + 1, sizeof *c->outermost);
    if (!c->states || !c->outermost)
        return false;
    bool any_is_split = false;
    for (size_t i = 0; i < spans->pieces.count; i++) {
        uint8_t *state = &c->states[pieces[i].instance];
        any_is_split |= *state != NO_PIECE;
        *state = *state == NO_PIECE ? ONE_PIECE : SEVERAL_PIECES;
    }
    for (uint32_t i = 0; any_is_split && i < spans->pieces.count; i++) {
        uint32_t *known = &c->outermost[pieces[i].instance];
        if (c->states[pieces[i].instance] == SEVERAL_PIECES &&
            (!*known || pieces[i].depth < pieces[*known - 1].depth))
            *known = i + 1;
    }
    return true;
}

static pa_span_visit meet(census *c, const pa_span *span, size_t index) {
    pa_span_visit visit = {span, span->duration, true, true, 0};
    uint8_t *state = &c->states[span->instance];
    if (*state != ONE_PIECE) {
        visit.is_first = *state == SEVERAL_PIECES;
        visit.is_call = c->outermost[span->instance] == index + 1;
        *state = SEVERAL_AND_MET;
    }
    return visit;
}

bool pa_spans_walk(const pa_spans *spans, const pa_span_visitor *visitor) {
    PA_ARRAY(pa_span_visit) path = {0};
    census c;
    bool ok = take_census(spans, &c);
    for (size_t i = 0; ok && i <= spans->pieces.count; i++) {
        const pa_span *span = i < spans->pieces.count ? &spans->pieces.items[i] : NULL;
        while (ok && path.count > (span ? span->depth : 0))
            ok = visitor->leave(visitor->context, &path.items[--path.count]);
        if (!ok || !span)
            break;
        pa_span_visit visit = meet(&c, span, i);
        pa_span_visit *parent = path.count ? &path.items[path.count - 1] : NULL;
        if (parent)
            parent->self -= span->duration;
        ok = visitor->enter(visitor->context, &visit, parent) && pa_array_push(&path, visit);
    }
    free(c.states);
    free(c.outermost);
    pa_array_free(&path);
    return ok;
}
