#include "perf/code/ranges.h"

#include "base/bisect.h"

/* A radix sort, since a large program has some 100,000 symbols and qsort would take most of the
 * time that reading a recording of it does. */
static bool sort_by_start(pa_perf_ranges *ranges) {
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < ranges->count; i++) {
        varying |= ranges->items[i].start ^ ranges->items[0].start;
        sorted &= ranges->items[i - 1].start <= ranges->items[i].start;
    }
    if (sorted)
        return true;
    pa_perf_range *spare = calloc(ranges->count, sizeof *spare);
    if (!spare)
        return false;
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += 8) {
        pa_perf_range *from = ranges->items;
        size_t places[257] = {0};
        for (size_t i = 0; i < ranges->count; i++)
            places[(from[i].start >> shift & 255) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < ranges->count; i++)
            spare[places[from[i].start >> shift & 255]++] = from[i];
        ranges->items = spare;
        spare = from;
    }
    ranges->capacity = ranges->count;
    free(spare);
    return true;
}

static const pa_perf_range *reaching(const pa_perf_ranges *ranges, uint32_t place,
                                     uint64_t address) {
    while (place != PA_NONE && ranges->items[place].end <= address)
        place = ranges->items[place].earlier;
    return place == PA_NONE ? NULL : &ranges->items[place];
}

bool pa_perf_ranges_seal(pa_perf_ranges *ranges) {
    if (!sort_by_start(ranges))
        return false;
    for (size_t i = 0, next = 0; i < ranges->count; i++) {
        pa_perf_range *range = &ranges->items[i];
        while (next < ranges->count && ranges->items[next].start <= range->start)
            next++;
        if (range->open_ended && next < ranges->count && ranges->items[next].start < range->end)
            range->end = ranges->items[next].start;
        const pa_perf_range *earlier = reaching(ranges, (uint32_t)i - 1, range->start);
        range->earlier = earlier ? (uint32_t)(earlier - ranges->items) : PA_NONE;
    }
    return true;
}

const pa_perf_range *pa_perf_ranges_first(const pa_perf_ranges *ranges, uint64_t address) {
    size_t after;
    PA_BISECT(after, ranges->count, ranges->items[after].start <= address);
    return reaching(ranges, (uint32_t)after - 1, address);
}

const pa_perf_range *pa_perf_ranges_next(const pa_perf_ranges *ranges, const pa_perf_range *range,
                                         uint64_t address) {
    return reaching(ranges, range->earlier, address);
}

uint32_t pa_perf_ranges_find(const pa_perf_ranges *ranges, uint64_t address) {
    uint32_t id = PA_NONE;
    for (const pa_perf_range *range = pa_perf_ranges_first(ranges, address); range;
         range = pa_perf_ranges_next(ranges, range, address))
        if (id == PA_NONE || range->id > id)
            id = range->id;
    return id;
}
