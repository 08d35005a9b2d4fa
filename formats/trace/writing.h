/* A profile being written as a trace: what the files of the writer share. */
#ifndef PA_TRACE_WRITING_H
#define PA_TRACE_WRITING_H

#include "trace/draft.h"
#include "writer.h"

/* Damage costs a whole chunk, while each chunk repeats the names that it uses. */
#define PA_TRACE_CHUNK_SIZE ((size_t)1 << 20)

/* What stands for one of the profile's ids in the chunk with this sequence number. The first chunk
 * uses none, so a zeroed one is unset. */
typedef struct pa_chunk_reference {
    uint32_t sequence, value;
} pa_chunk_reference;

typedef struct pa_trace_writing {
    pa_writing *writing;
    const pa_profile *profile;
    pa_draft draft;
    pa_chunk_author author;
    pa_buffer sealed;
    pa_chunk_reference *functions, *tracks;
} pa_trace_writing;

/* These define it in the chunk if need be, and give 0 for PA_NONE. */
uint32_t pa_trace_function_reference(pa_trace_writing *trace, uint32_t function);
uint32_t pa_trace_track_reference(pa_trace_writing *trace, uint32_t track);

static inline bool pa_trace_chunk_is_full(const pa_trace_writing *trace) {
    return trace->draft.size >= PA_TRACE_CHUNK_SIZE;
}

bool pa_trace_put_chunk(pa_trace_writing *trace, pa_chunk_type type);

/* Ends a table that is about one of the profile's metrics. */
void pa_trace_end_column(pa_trace_writing *trace, pa_records_kind kind, uint32_t metric);

bool pa_trace_write_spans(pa_trace_writing *trace);
bool pa_trace_write_events(pa_trace_writing *trace);
bool pa_trace_write_stacks(pa_trace_writing *trace);

#endif
