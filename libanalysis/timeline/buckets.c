#include "timeline/buckets.h"

#include <math.h>

typedef struct sweep {
    const pa_placed_points *points;
    size_t next;
    double held; /* the value of the point before `next` */
} sweep;

typedef struct filling {
    pa_bucket bucket;
    double area, covered;
} filling;

static double position_of(const pa_placed_points *points, size_t index) {
    return points->has_times ? pa_seconds_since(points->start, points->items[index].time)
                             : (double)index;
}

static inline void add_value(filling *sum, double value, double duration) {
    if (!isfinite(value))
        return;
    pa_bucket *bucket = &sum->bucket;
    bucket->least = value < bucket->least ? value : bucket->least;
    bucket->greatest = value > bucket->greatest ? value : bucket->greatest;
    if (isnan(bucket->first))
        bucket->first = value;
    bucket->last = value;
    sum->area += value * duration;
    sum->covered += duration;
}

static pa_bucket finish(filling sum) {
    pa_bucket bucket = sum.bucket;
    if (isnan(bucket.first))
        return (pa_bucket){NAN, NAN, NAN, NAN, NAN, 0};
    double mean = sum.covered > 0 ? sum.area / sum.covered : bucket.last;
    bucket.mean = fmin(fmax(mean, bucket.least), bucket.greatest);
    return bucket;
}

/* Nothing is known after the last point, so it holds for no time. */
static pa_bucket next_bucket(sweep *s, double left, double right) {
    const pa_placed_points *points = s->points;
    filling sum = {{INFINITY, -INFINITY, NAN, NAN, NAN, 0}, 0, 0};
    size_t next = s->next;
    if (next == points->count)
        return finish(sum);
    double at = position_of(points, next);
    if (at > left)
        add_value(&sum, s->held, fmin(at, right) - left);
    while (next < points->count && at < right) {
        double value = points->items[next++].value;
        double until = next < points->count ? position_of(points, next) : at;
        add_value(&sum, value, (until < right ? until : right) - at);
        sum.bucket.values += isfinite(value) ? 1 : 0;
        at = until;
    }
    if (next > s->next)
        s->held = points->items[next - 1].value;
    s->next = next;
    return finish(sum);
}

void pa_fill_buckets(const pa_placed_points *points, double from, double to, pa_bucket *buckets,
                     size_t count) {
    sweep s = {points, 0, NAN};
    while (s.next < points->count && position_of(points, s.next) < from)
        s.held = points->items[s.next++].value;
    double left = from;
    for (size_t i = 0; i < count; i++) {
        double right = i + 1 < count ? from + (to - from) * (double)(i + 1) / (double)count
                                     : nextafter(to, INFINITY);
        buckets[i] = next_bucket(&s, left, right);
        left = right;
    }
}
