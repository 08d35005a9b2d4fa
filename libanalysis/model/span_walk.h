/* A depth-first walk over spans, which works out each piece's self time. */
#ifndef PA_MODEL_SPAN_WALK_H
#define PA_MODEL_SPAN_WALK_H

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
    bool (*leave)(void *context, const pa_span_visit *visit);
    void *context;
} pa_span_visitor;

bool pa_spans_walk(const pa_spans *spans, const pa_span_visitor *visitor);

#endif
