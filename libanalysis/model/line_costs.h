/* Lines: hits and cost per source line. A zeroed struct is empty. */
#ifndef PA_MODEL_LINE_COSTS_H
#define PA_MODEL_LINE_COSTS_H

#include "model/totals.h"

typedef struct pa_source_line {
    uint32_t function, line;
    const char *file; /* interned; NULL for the function's own, as for all but inlined code */
    const char *text; /* interned; NULL where the profile does not quote it */
} pa_source_line;

/* In the ledger, self is the cost charged to the line, cumulative adds that of the calls made from
 * it, and the count of all calls is its hits. */
typedef struct pa_line_costs {
    PA_ARRAY(pa_source_line) lines;
    pa_ledger ledger;
    pa_index index;
} pa_line_costs;

/* The line's row, added if it is new, or PA_NONE on failure. The ledger then has at least
 * `metric_count` metrics. */
uint32_t pa_line_costs_row(pa_line_costs *costs, pa_source_line line, size_t metric_count);

void pa_line_costs_free(pa_line_costs *costs);

#endif
