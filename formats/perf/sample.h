/* The fields that an event's settings put into samples, and at the end of other records. */
#ifndef PA_PERF_SAMPLE_H
#define PA_PERF_SAMPLE_H

#include "perf/events.h"
#include "perf/record.h"

typedef struct pa_perf_stamp {
    uint32_t pid, tid; /* PA_NONE where unknown */
    uint64_t time;     /* 0 where unknown */
} pa_perf_stamp;

typedef struct pa_perf_sample {
    pa_perf_event *event;
    pa_perf_stamp stamp;
    pa_perf_mode mode;
    uint64_t ip, period;
    pa_perf_cursor counters;  /* for pa_perf_take_counter */
    pa_perf_cursor chain;     /* addresses and markers, leaf first */
    pa_perf_cursor calls;     /* the processor's own call stack: from, to and flags for each */
    pa_perf_cursor registers; /* one for each bit of the event's mask */
    bool is_64_bit;
    pa_slice stack;    /* memory from the stack pointer upward */
    bool stack_filled; /* the copy stopped for lack of room, not at unreadable memory */
} pa_perf_sample;

/* NULL, or what is wrong with the record. */
const char *pa_perf_parse_sample(const pa_perf_events *events, const pa_perf_record *record,
                                 pa_perf_sample *sample);

/* Where and when any record of the kernel's was made. */
pa_perf_stamp pa_perf_stamp_of(const pa_perf_events *events, const pa_perf_record *record);

/* The running total of the next event that was read along with the sample. */
bool pa_perf_take_counter(pa_perf_sample *sample, uint64_t *id, uint64_t *total);

#endif
