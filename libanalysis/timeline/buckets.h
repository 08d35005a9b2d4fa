/* Reducing the points of a series to a fixed number of buckets, in one pass. */
#ifndef PA_TIMELINE_BUCKETS_H
#define PA_TIMELINE_BUCKETS_H

#include "analysis/timeline.h"
#include "model/series.h"

typedef struct pa_placed_points {
    const pa_point *items;
    size_t count;
    bool has_times; /* otherwise a point's position is its number */
    int64_t start;  /* the time that has position 0 */
} pa_placed_points;

static inline double pa_seconds_since(int64_t start, int64_t time) {
    return (double)(int64_t)((uint64_t)time - (uint64_t)start) / 1e9;
}

void pa_fill_buckets(const pa_placed_points *points, double from, double to, pa_bucket *buckets,
                     size_t count);

#endif
