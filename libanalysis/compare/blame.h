/* From a unit that grew to the function that its author should look at. */
#ifndef PA_COMPARE_BLAME_H
#define PA_COMPARE_BLAME_H

#include "compare/gate.h"

typedef struct pa_blame {
    pa_finding_kind kind; /* costlier, more calls or new function */
    uint32_t item;        /* PA_NONE if only more tests are behind the growth */
    uint32_t other;       /* or PA_NONE */
    double calls_before, calls_after;
} pa_blame;

pa_blame pa_blame_unit(const pa_gate *gate, const pa_unit *unit);

/* A unit holds all that lies below a changed call, so below a renamed function too. If a function
 * down there accounts for the growth, this gives its unit, and otherwise `unit`. NULL on failure.
 */
const pa_unit *pa_trace_growth(const pa_gate *gate, const pa_unit *unit);

#endif
