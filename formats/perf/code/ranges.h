/* Ranges of addresses that may nest and overlap. Add them all, seal the table, then search it. */
#ifndef PA_PERF_RANGES_H
#define PA_PERF_RANGES_H

#include "base/array.h"

typedef struct pa_perf_range {
    uint64_t start, end;
    uint32_t id;
    uint32_t earlier; /* the nearest range before this one that reaches into it */
    bool open_ended;  /* sealing makes it stop where the next one starts */
} pa_perf_range;

typedef PA_ARRAY(pa_perf_range) pa_perf_ranges;

bool pa_perf_ranges_seal(pa_perf_ranges *ranges);

/* The ranges that hold an address, from the one that starts last; NULL after them. */
const pa_perf_range *pa_perf_ranges_first(const pa_perf_ranges *ranges, uint64_t address);
const pa_perf_range *pa_perf_ranges_next(const pa_perf_ranges *ranges, const pa_perf_range *range,
                                         uint64_t address);

/* The greatest id among the ranges that hold an address, or PA_NONE. */
uint32_t pa_perf_ranges_find(const pa_perf_ranges *ranges, uint64_t address);

#endif
