/* Costs as the numbers that a target takes. A time is written in nanoseconds. */
#ifndef PA_FORMATS_AMOUNTS_H
#define PA_FORMATS_AMOUNTS_H

#include "writer.h"

static inline double pa_amount_scale(const pa_metric *metric) {
    return pa_is_time(metric) ? 1e9 : 1;
}

/* Rounds a run of costs and carries the remainders, so that any stretch of the run keeps its sum to
 * within 1. A zeroed struct is at the start. */
typedef struct pa_rounding {
    double carried;
    double magnitude; /* the sum of absolute values */
} pa_rounding;

double pa_round_next(pa_rounding *rounding, double cost);

/* After a run: fails if it overflows 64-bit integers. */
bool pa_check_magnitude(pa_writing *writing, uint32_t metric, const pa_rounding *rounding);

/* Warns if `cost`, which is being rounded, is a count with a fraction. */
bool pa_warn_if_fractional(pa_writing *writing, uint32_t metric, double cost);

enum {
    PA_AMOUNTS_WHOLE = 1 << 0,    /* otherwise a measured count keeps its fraction */
    PA_AMOUNTS_UNSIGNED = 1 << 1, /* negative ones become 0, with a warning */
};

/* The weights of the writing's stacks, by sample, in its arena. Rounding keeps both the total and
 * each function's self cost. NULL on failure. */
double *pa_stack_amounts(pa_writing *writing, uint32_t metric, uint32_t rules);

/* For a target that has no way to name the unit of the writing's metric. */
bool pa_warn_of_unit(pa_writing *writing, const char *shown_as);

/* Whether spelling out every stack from its root would take far more room than their tree does. */
bool pa_find_if_too_deep(pa_writing *writing, bool *too_deep);

/* Fails if it would. */
bool pa_check_depth(pa_writing *writing);

#endif
