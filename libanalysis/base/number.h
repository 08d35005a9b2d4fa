/* Numbers in text, whatever the locale, and comparisons that allow for rounding. */
#ifndef PA_BASE_NUMBER_H
#define PA_BASE_NUMBER_H

#include <math.h>
#include <stdint.h>

#include "base/slice.h"

/* Each of these accepts only a slice that is wholly a number in range. */
bool pa_parse_unsigned(pa_slice text, uint64_t *value);
bool pa_parse_double(pa_slice text, double *value); /* decimal, with optional sign and exponent */

/* Sums of measured costs differ from the recorded whole by less than this share of it. */
#define PA_ROUNDING 1e-9

static inline bool pa_nearly_equal(double a, double b) {
    return fabs(a - b) <= PA_ROUNDING * fmax(fabs(a), fabs(b));
}

/* For arithmetic in which an unknown or negative figure must take no part. */
static inline double pa_positive_part(double value) {
    return value > 0 ? value : 0;
}

/* part / whole, or `otherwise` where there is no whole. */
static inline double pa_ratio(double part, double whole, double otherwise) {
    return whole > 0 ? part / whole : otherwise;
}

#endif
