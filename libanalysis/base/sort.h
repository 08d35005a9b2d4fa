/* Stable sorting of ids by a comparison that has a context, which qsort lacks. */
#ifndef PA_BASE_SORT_H
#define PA_BASE_SORT_H

#include "base/array.h"

/* Negative if `a` comes first, positive if `b` does. */
typedef int pa_compare_fn(const void *context, uint32_t a, uint32_t b);

/* Such a result for two numbers of any one type. It evaluates them twice. */
#define PA_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

bool pa_sort_ids(uint32_t *ids, size_t count, pa_compare_fn *compare, const void *context);

/* The ids below `count` in a stable order, for the caller to free. NULL on failure. */
uint32_t *pa_sorted_ids(size_t count, pa_compare_fn *compare, const void *context);

/* Leaves the first `wanted` ids of the sorted order at the front, and the others in no order. */
bool pa_sort_first_ids(uint32_t *ids, size_t count, size_t wanted, pa_compare_fn *compare,
                       const void *context);

/* A comparison whose context is an array of doubles: the greatest comes first. */
int pa_compare_falling(const void *values, uint32_t a, uint32_t b);

#endif
