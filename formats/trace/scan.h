/* Finding the sound chunks of a trace, among whatever else the file holds. */
#ifndef PA_TRACE_SCAN_H
#define PA_TRACE_SCAN_H

#include "reader.h"
#include "trace/format.h"

typedef struct pa_chunk {
    uint16_t type, flags;
    uint32_t sequence;
    uint64_t writer;
    uint64_t offset;
    pa_slice payload; /* valid until the next chunk is sought */
} pa_chunk;

typedef struct pa_chunk_scan {
    pa_reading *reading;
    uint64_t wasted; /* bytes of payloads whose CRC was wrong */
    bool failed;
} pa_chunk_scan;

/* False at the end, and on failure. It warns of the bytes that it passes over. */
bool pa_next_chunk(pa_chunk_scan *scan, pa_chunk *chunk);

pa_fit pa_trace_probe(pa_slice head);

#endif
