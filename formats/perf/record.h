/* The unit of a recording's data. The numbers are those of the kernel's perf_event.h and, from 64
 * on, of perf itself. */
#ifndef PA_PERF_RECORD_H
#define PA_PERF_RECORD_H

#include "perf/cursor.h"

enum {
    PA_PERF_MMAP = 1,
    PA_PERF_LOST = 2,
    PA_PERF_COMM = 3,
    PA_PERF_THROTTLE = 5,
    PA_PERF_FORK = 7,
    PA_PERF_SAMPLE = 9,
    PA_PERF_MMAP2 = 10,
    PA_PERF_LOST_SAMPLES = 13,
    PA_PERF_KSYMBOL = 17,
    PA_PERF_CALLCHAIN_DEFERRED = 22,
    PA_PERF_ATTR = 64,
    PA_PERF_TRACING_DATA = 66,
    PA_PERF_BUILD_ID = 67,
    PA_PERF_FINISHED_ROUND = 68,
    PA_PERF_AUXTRACE = 71,
    PA_PERF_EVENT_UPDATE = 78,
    PA_PERF_FEATURE = 80,
    PA_PERF_COMPRESSED = 81,
    PA_PERF_COMPRESSED2 = 83,
};

enum {
    PA_PERF_RECORD_HEADER_SIZE = 8
};

typedef enum pa_perf_mode {
    PA_PERF_MODE_KERNEL = 1,
    PA_PERF_MODE_USER = 2,
    PA_PERF_MODE_HYPERVISOR = 3, /* the higher ones are a guest's */
} pa_perf_mode;

typedef struct pa_perf_record {
    uint32_t type;
    uint16_t misc;
    pa_perf_cursor body;
    uint64_t offset; /* in the file; that of the enclosing record for a compressed one */
} pa_perf_record;

static inline pa_perf_mode pa_perf_mode_of(const pa_perf_record *record) {
    return (pa_perf_mode)(record->misc & 7);
}

/* Takes a whole record off the front, or leaves the cursor as it is. */
static inline bool pa_perf_take_record(pa_perf_cursor *cursor, pa_perf_record *record) {
    const char *header = cursor->rest.at;
    if (cursor->rest.length < PA_PERF_RECORD_HEADER_SIZE)
        return false;
    size_t size = pa_perf_u16_at(header + 6, cursor->big_endian);
    if (size < PA_PERF_RECORD_HEADER_SIZE || size > cursor->rest.length)
        return false;
    record->type = pa_perf_u32_at(header, cursor->big_endian);
    record->misc = pa_perf_u16_at(header + 4, cursor->big_endian);
    record->body = pa_perf_part(cursor, size, 1);
    pa_perf_take(&record->body, PA_PERF_RECORD_HEADER_SIZE, 1);
    return true;
}

#endif
