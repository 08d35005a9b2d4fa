/* Work on devices, and the calls that launched it. A zeroed struct is empty. */
#ifndef PA_CHROME_LAUNCHES_H
#define PA_CHROME_LAUNCHES_H

#include "chrome/tracks.h"

typedef struct pa_chrome_launch {
    int64_t correlation, time;
    uint32_t track; /* PA_NONE where several processes use the id */
} pa_chrome_launch;

typedef struct pa_chrome_link {
    int64_t correlation;
    uint32_t event;
} pa_chrome_link;

typedef struct pa_chrome_launches {
    PA_ARRAY(pa_chrome_launch) calls;
    pa_index call_index;
    PA_ARRAY(pa_chrome_link) links;
} pa_chrome_launches;

/* For a call into a device's runtime, which ran on `track`. */
bool pa_chrome_add_launch(pa_chrome_launches *launches, const pa_profile *profile,
                          const pa_chrome_event *event, uint32_t track);

/* Where a kernel, copy or memset ran. */
pa_chrome_place pa_chrome_stream_of(const pa_chrome_event *event);

bool pa_chrome_add_device_work(pa_chrome_launches *launches, pa_profile *profile,
                               const pa_chrome_event *event, uint32_t function, uint32_t track);

/* Tells the profile's events where they were launched. */
void pa_chrome_link_launches(const pa_chrome_launches *launches, pa_profile *profile);
void pa_chrome_launches_free(pa_chrome_launches *launches);

#endif
