#include "views/spread.h"

#include <math.h>

#include "base/sort.h"

static int rising(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return PA_COMPARE(left, right);
}

static double percentile(const pa_durations *sorted, size_t percent) {
    if (sorted->count == 0)
        return NAN;
    uint64_t hundredths = (uint64_t)(sorted->count - 1) * percent;
    const int64_t *below = &sorted->items[hundredths / 100];
    double part = (double)(hundredths % 100) / 100;
    return ((double)below[0] + (part > 0 ? part * (double)(below[1] - below[0]) : 0)) / 1e9;
}

void pa_fill_spread(pa_cell cells[3], pa_durations *durations) {
    if (durations->count > 1)
        qsort(durations->items, durations->count, sizeof *durations->items, rising);
    cells[0].number = percentile(durations, 50);
    cells[1].number = percentile(durations, 95);
    cells[2].number = percentile(durations, 100);
}
