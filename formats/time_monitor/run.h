/* Turns TimeMonitor's records, in the order in which they were made, into spans and ticks.
 *
 * A record names its instance by an id such as "epoch/step_3": the path of nested blocks, then a
 * counter. Nesting follows these paths alone, since times may be too coarse to tell. */
#ifndef PA_FORMATS_TIME_MONITOR_RUN_H
#define PA_FORMATS_TIME_MONITOR_RUN_H

#include "reader.h"

#define PA_MONITOR_START "Start of the block."
#define PA_MONITOR_END "End of the block."

typedef enum pa_monitor_event {
    PA_MONITOR_STARTS,
    PA_MONITOR_TICKS,
    PA_MONITOR_ENDS,
} pa_monitor_event;

typedef struct pa_monitor_id {
    pa_slice path;
    uint64_t counter;
} pa_monitor_id;

typedef struct pa_monitor_record {
    pa_monitor_event event;
    pa_monitor_id id;
    int64_t time;                 /* from 1970 */
    const char *label, *position; /* interned, or NULL */
    uint64_t line;                /* 0 in a binary file */
} pa_monitor_record;

typedef struct pa_monitor_level {
    const char *name;
    uint64_t counter;
    uint32_t piece;
    bool has_counter; /* no record of its own was seen without it */
    bool has_start;
} pa_monitor_level;

/* Set `reading` and zero the rest. */
typedef struct pa_monitor {
    pa_reading *reading;
    PA_ARRAY(pa_monitor_level) levels; /* the blocks that are running */
    uint32_t run_count, track;
    bool in_run;
    int64_t now;      /* never goes back within a run */
    int64_t set_back; /* how far the clock has been, in this run */
} pa_monitor;

/* False if the text is no id. */
bool pa_monitor_parse_id(pa_slice text, pa_monitor_id *id);

bool pa_monitor_add(pa_monitor *monitor, const pa_monitor_record *record);

/* Blocks that still run stay open. Any further record starts a new run, on a track of its own. */
bool pa_monitor_end_run(pa_monitor *monitor);

/* Ends the run and describes the profile. `resolution` is that of the times, in seconds. */
bool pa_monitor_finish(pa_monitor *monitor, double resolution);

void pa_monitor_free(pa_monitor *monitor);

#endif
