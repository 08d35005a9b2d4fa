#include "model/series.h"

#include "base/sort.h"

static int by_time(const void *context, uint32_t a, uint32_t b) {
    const pa_point *points = context;
    return PA_COMPARE(points[a].time, points[b].time);
}

bool pa_sort_points(pa_points *points) {
    uint32_t *order = pa_sorted_ids(points->count, by_time, points->items);
    pa_points sorted = {0};
    bool ok = order && pa_array_reserve(&sorted, points->count);
    for (; ok && sorted.count < points->count; sorted.count++)
        sorted.items[sorted.count] = points->items[order[sorted.count]];
    free(order);
    pa_array_free(points);
    *points = sorted;
    return ok;
}
