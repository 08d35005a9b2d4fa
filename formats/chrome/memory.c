#include "chrome/memory.h"

#include "base/number.h"
#include "base/sort.h"

#define HOST_DEVICE "cpu"

/* Type 0 is the CPU, and the other types that live in its memory have no index either. */
pa_chrome_place pa_chrome_device_of(const pa_chrome_event *event) {
    bool indexed =
        pa_chrome_number(event, "Device Type") != 0 && pa_chrome_number(event, "Device Id") >= 0;
    return (pa_chrome_place){
        .process = pa_buffer_slice(&event->process),
        .device = indexed ? pa_chrome_text(event, "Device Id") : pa_slice_of(HOST_DEVICE),
    };
}

/* Addresses are written signed or unsigned, and before torch 1.10 not at all. */
bool pa_chrome_add_allocation(pa_chrome_memory *memory, const pa_chrome_event *event,
                              uint32_t device_track, uint32_t host_track) {
    pa_chrome_allocation allocation = {event->time, 0, pa_chrome_number(event, "Bytes"),
                                       device_track, host_track};
    pa_slice address = pa_chrome_text(event, "Addr");
    bool negative = pa_slice_skip(&address, "-");
    if (isnan(allocation.bytes) || !pa_parse_unsigned(address, &allocation.address))
        return true;
    if (negative)
        allocation.address = 0 - allocation.address;
    return pa_array_push(&memory->allocations, allocation);
}

static bool add_total(const pa_chrome_memory *memory, pa_chrome_counters *counters,
                      pa_profile *profile, uint32_t track, const char *kind, pa_point point) {
    if (isnan(point.value))
        return true;
    pa_series *series = pa_chrome_series(counters, profile, track,
                                         pa_buffer_slice(&memory->series_name), pa_slice_of(kind));
    if (series && !series->unit)
        series->unit = pa_profile_string(profile, pa_slice_of("bytes"));
    return series && series->unit && pa_array_push(&series->points, point);
}

/* The CPU's allocator keeps no reserve, and reports 0. */
bool pa_chrome_add_totals(pa_chrome_memory *memory, pa_chrome_counters *counters,
                          pa_profile *profile, const pa_chrome_event *event,
                          uint32_t device_track) {
    const char *device = profile->tracks.items[device_track].device;
    bool on_host = strcmp(device, HOST_DEVICE) == 0;
    pa_point allocated = {event->time, pa_chrome_number(event, "Total Allocated")};
    pa_point reserved = {event->time, on_host ? NAN : pa_chrome_number(event, "Total Reserved")};
    memory->series_name.count = 0;
    return pa_buffer_printf(&memory->series_name, "%s%s", on_host ? "" : "gpu", device) &&
           add_total(memory, counters, profile, device_track, "allocated", allocated) &&
           add_total(memory, counters, profile, device_track, "reserved", reserved);
}

static int by_place(const pa_chrome_allocation *a, const pa_chrome_allocation *b) {
    if (a->device_track != b->device_track)
        return PA_COMPARE(a->device_track, b->device_track);
    return PA_COMPARE(a->address, b->address);
}

static int by_place_and_time(const void *context, uint32_t a, uint32_t b) {
    const pa_chrome_allocation *all = context;
    int order = by_place(&all[a], &all[b]);
    return order ? order : PA_COMPARE(all[a].time, all[b].time);
}

static bool add_leak(pa_profile *profile, const pa_chrome_allocation *allocation) {
    pa_event leak = {.start = allocation->time,
                     .host_time = allocation->time,
                     .bytes = allocation->bytes,
                     .function = PA_NONE,
                     .track = allocation->device_track,
                     .host_track = allocation->host_track,
                     .kind = PA_EVENT_LEAK};
    return pa_array_push(&profile->spans.events, leak);
}

/* Only the last use of an address can be live: one that is handed out again had been freed. */
static bool add_leaks(const pa_chrome_memory *memory, pa_profile *profile) {
    const pa_chrome_allocation *all = memory->allocations.items;
    size_t count = memory->allocations.count;
    uint32_t *order = pa_sorted_ids(count, by_place_and_time, all);
    bool ok = order != NULL;
    for (size_t i = 0; ok && i < count; i++)
        if (all[order[i]].bytes > 0 &&
            (i + 1 == count || by_place(&all[order[i]], &all[order[i + 1]]) != 0))
            ok = add_leak(profile, &all[order[i]]);
    free(order);
    return ok;
}

bool pa_chrome_finish_memory(const pa_chrome_memory *memory, pa_profile *profile) {
    for (size_t id = 0; id < profile->series.count; id++) {
        pa_series *series = &profile->series.items[id];
        const char *device = profile->tracks.items[series->track].device;
        for (size_t i = 0; device && i < memory->capacities.count; i++)
            if (memory->capacities.items[i].device == device)
                series->capacity = memory->capacities.items[i].bytes;
    }
    profile->evidence |= memory->allocations.count ? PA_HAS_ALLOCATIONS : 0U;
    return add_leaks(memory, profile);
}

void pa_chrome_memory_free(pa_chrome_memory *memory) {
    pa_array_free(&memory->allocations);
    pa_array_free(&memory->capacities);
    pa_array_free(&memory->series_name);
}
