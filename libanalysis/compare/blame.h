/* From a unit that grew to the function that its author should look at. */
#ifndef PA_COMPARE_BLAME_H
#define PA_COMPARE_BLAME_H

#include "compare/gate.h"

typedef struct pa_blame {
    pa_finding_kind kind; /* costlier, more calls or new function */
    uint32_t item;        /* PA_NONE if only more tests are behind the growth */
    uint32_t other;       /* or PA_NONE */
    double calls_before, calls_after;
    double part; /* of the unit's growth */
} pa_blame;

enum {
    PA_MOST_BLAMES = 8
};

typedef struct pa_blames {
    pa_blame items[PA_MOST_BLAMES];
    size_t count;
} pa_blames;

/* At least one. A caller of several new functions gives a blame for each. */
pa_blames pa_blame_unit(const pa_gate *gate, const pa_unit *unit);

/* If a costly edge leads to a new function that is called as a removed one was, and costs about as
 * much, the edge to that one. Otherwise PA_NONE. */
uint32_t pa_edge_before_rename(const pa_gate *gate, uint32_t edge);

/* A unit holds all that lies below a changed call, so below a renamed function too. If a function
 * down there accounts for the growth, this gives its unit, and otherwise `unit`. NULL on failure.
 */
const pa_unit *pa_trace_growth(const pa_gate *gate, const pa_unit *unit);

#endif
