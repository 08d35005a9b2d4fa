/* What each kind of event adds to the profile. */
#ifndef PA_CHROME_TRACE_H
#define PA_CHROME_TRACE_H

#include "chrome/functions.h"
#include "chrome/host.h"
#include "chrome/launches.h"
#include "chrome/memory.h"

/* Zeroed but for `reading`, it is empty. */
typedef struct pa_chrome_trace {
    pa_reading *reading;
    pa_chrome_functions functions;
    pa_chrome_tracks tracks;
    pa_chrome_host host;
    pa_chrome_launches launches;
    pa_chrome_counters counters;
    pa_chrome_memory memory;
    uint64_t async_events, sample_events;
    bool has_device_work;

    /* From the keys beside the events. */
    const char *rank;
    bool has_epoch;
    int64_t epoch; /* the wall clock's reading at time 0 */
} pa_chrome_trace;

bool pa_chrome_add_event(pa_chrome_trace *trace, pa_chrome_event *event);

/* Whether any event so far has given something to report on. */
bool pa_chrome_has_evidence(const pa_chrome_trace *trace);

bool pa_chrome_finish(pa_chrome_trace *trace);
void pa_chrome_trace_free(pa_chrome_trace *trace);

#endif
