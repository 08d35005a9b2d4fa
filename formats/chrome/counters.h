/* Values over time. A zeroed struct is empty. */
#ifndef PA_CHROME_COUNTERS_H
#define PA_CHROME_COUNTERS_H

#include "chrome/event.h"
#include "model/profile.h"

typedef struct pa_chrome_counters {
    pa_buffer key;
    pa_text_ids ids;
} pa_chrome_counters;

/* The series of a track called "group.member", added if new. Valid until the next call, and NULL on
 * failure. */
pa_series *pa_chrome_series(pa_chrome_counters *counters, pa_profile *profile, uint32_t track,
                            pa_slice group, pa_slice member);

/* Each argument of a counter event is a point of its own series. */
bool pa_chrome_add_counter(pa_chrome_counters *counters, pa_profile *profile,
                           pa_chrome_event *event, uint32_t track);

bool pa_chrome_sort_series(pa_profile *profile);
void pa_chrome_counters_free(pa_chrome_counters *counters);

#endif
