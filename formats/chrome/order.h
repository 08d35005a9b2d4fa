/* Events come in any order, so every kind of record is sorted once the file has been read. */
#ifndef PA_CHROME_ORDER_H
#define PA_CHROME_ORDER_H

#include "base/sort.h"

static inline int pa_chrome_compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* The ids below `count` in a stable order, for the caller to free. NULL on failure. */
static inline uint32_t *pa_chrome_order(size_t count, pa_compare_fn *compare, const void *context) {
    uint32_t *order = calloc(count + 1, sizeof *order);
    for (uint32_t id = 0; order && id < count; id++)
        order[id] = id;
    if (order && pa_sort_ids(order, count, compare, context))
        return order;
    free(order);
    return NULL;
}

#endif
