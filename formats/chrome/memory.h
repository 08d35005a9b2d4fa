/* torch's "[memory]" instants. A zeroed struct is empty. */
#ifndef PA_CHROME_MEMORY_H
#define PA_CHROME_MEMORY_H

#include "chrome/counters.h"
#include "chrome/tracks.h"

typedef struct pa_chrome_allocation {
    int64_t time;
    uint64_t address;
    double bytes; /* negative where it is freed */
    uint32_t device_track, host_track;
} pa_chrome_allocation;

typedef struct pa_chrome_capacity {
    const char *device; /* interned */
    double bytes;
} pa_chrome_capacity;

typedef struct pa_chrome_memory {
    PA_ARRAY(pa_chrome_allocation) allocations;
    PA_ARRAY(pa_chrome_capacity) capacities;
    pa_buffer series_name;
} pa_chrome_memory;

/* The device whose memory the instant is about, as its process sees it. */
pa_chrome_place pa_chrome_device_of(const pa_chrome_event *event);

bool pa_chrome_add_allocation(pa_chrome_memory *memory, const pa_chrome_event *event,
                              uint32_t device_track, uint32_t host_track);

/* Adds the instant's running totals to the device's series. */
bool pa_chrome_add_totals(pa_chrome_memory *memory, pa_chrome_counters *counters,
                          pa_profile *profile, const pa_chrome_event *event, uint32_t device_track);

/* Adds what was never freed to the profile's events, and gives its series their capacities. */
bool pa_chrome_finish_memory(const pa_chrome_memory *memory, pa_profile *profile);
void pa_chrome_memory_free(pa_chrome_memory *memory);

#endif
