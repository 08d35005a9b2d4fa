/* A depth-first walk over spans, which works out each piece's self time. */
#ifndef PA_MODEL_SPAN_WALK_H
#define PA_MODEL_SPAN_WALK_H

#include "base/inline.h"
#include "model/spans.h"

typedef struct pa_span_visit {
    const pa_span *span;
    int64_t self;  /* final on leaving */
    bool is_first; /* piece of its instance */
    /* The instance's call counts here, at its shallowest piece. A torch annotation starts deep in
     * the code that opens it, and does nearly all its work further up. */
    bool is_call;
    uint32_t mark; /* the visitor's own, such as a node */
} pa_span_visit;

typedef struct pa_span_visitor {
    /* `parent` is NULL for an outermost span. Returning false stops the walk. */
    bool (*enter)(void *context, pa_span_visit *visit, const pa_span_visit *parent);
    bool (*leave)(void *context, const pa_span_visit *visit); /* may be NULL */
    void *context;
} pa_span_visitor;

enum {
    PA_NO_PIECE,
    PA_ONE_PIECE,
    PA_SEVERAL_PIECES,
    PA_SEVERAL_AND_MET
};

/* Both are by instance. Few instances have several pieces, so most of `outermost` is never touched
 * and takes no memory. */
typedef struct pa_span_census {
    uint8_t *states;
    uint32_t
        *outermost; /* one more than the index of the shallowest piece, the first among equals */
} pa_span_census;

bool pa_take_span_census(const pa_spans *spans, pa_span_census *c);
void pa_span_census_free(pa_span_census *census);

static inline pa_span_visit pa_meet_span(pa_span_census *c, const pa_span *span, size_t index) {
    pa_span_visit visit = {span, span->duration, true, true, 0};
    uint8_t *state = &c->states[span->instance];
    if (*state != PA_ONE_PIECE) {
        visit.is_first = *state == PA_SEVERAL_PIECES;
        visit.is_call = c->outermost[span->instance] == index + 1;
        *state = PA_SEVERAL_AND_MET;
    }
    return visit;
}

/* It is here so that a visitor's steps can be compiled into the loop. */
PA_ALWAYS_INLINE bool pa_spans_walk(const pa_spans *spans, const pa_span_visitor *visitor) {
    PA_ARRAY(pa_span_visit) path = {0};
    pa_span_census c;
    bool ok = pa_take_span_census(spans, &c);
    for (size_t i = 0; ok && i <= spans->pieces.count; i++) {
        const pa_span *span = i < spans->pieces.count ? &spans->pieces.items[i] : NULL;
        while (ok && path.count > (span ? span->depth : 0)) {
            const pa_span_visit *left = &path.items[--path.count];
            ok = !visitor->leave || visitor->leave(visitor->context, left);
        }
        if (!ok || !span)
            break;
        pa_span_visit visit = pa_meet_span(&c, span, i);
        pa_span_visit *parent = path.count ? &path.items[path.count - 1] : NULL;
        if (parent)
            parent->self -= span->duration;
        ok = visitor->enter(visitor->context, &visit, parent) && pa_array_push(&path, visit);
    }
    pa_span_census_free(&c);
    pa_array_free(&path);
    return ok;
}

#endif
