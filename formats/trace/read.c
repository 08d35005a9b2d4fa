/* trace.bin, as docs/trace-format.md specifies it: chunks, and the writers that they name. */
#include <inttypes.h>

#include "trace/reading.h"
#include "trace/scan.h"

static const pa_concern missing_chunk = {"missing-chunk", true};
static const pa_concern bad_record = {"bad-record", true};
static const pa_concern unfinished_trace = {"unfinished-trace", true};
static const pa_concern unknown_chunk = {"unknown-chunk", false};

static bool (*const chunk_readers[PA_CHUNK_TYPE_END])(pa_trace_reading *trace) = {
    [PA_CHUNK_OPEN] = pa_trace_read_opening,    [PA_CHUNK_SERIES] = pa_trace_read_series,
    [PA_CHUNK_SPANS] = pa_trace_read_spans,     [PA_CHUNK_EVENTS] = pa_trace_read_events,
    [PA_CHUNK_STACKS] = pa_trace_read_stacks,   [PA_CHUNK_FUNCTIONS] = pa_trace_read_functions,
    [PA_CHUNK_EDGES] = pa_trace_read_edges,     [PA_CHUNK_LINES] = pa_trace_read_lines,
    [PA_CHUNK_SUMMARY] = pa_trace_read_summary, [PA_CHUNK_PART] = pa_trace_read_part,
};

static bool add_writer(pa_trace_reading *trace) {
    trace->writer = (uint32_t)trace->writers.count;
    return pa_array_push(&trace->writers, (pa_trace_writer){.first_offset = trace->offset,
                                                            .start = PA_NO_TIME,
                                                            .wall_start = PA_NO_TIME,
                                                            .before = pa_trace_marks_now(trace)});
}

/* A sequence that starts again is another writer with the same id, as after `cat a a`. */
static bool find_writer(pa_trace_reading *trace, const pa_chunk *chunk) {
    pa_ids *latest = &trace->latest_writers;
    uint32_t slot = pa_text_ids_find(&trace->writer_slots, pa_bytes_of(chunk->writer));
    if (latest->count == 0 || slot == PA_NONE) {
        slot = pa_text_ids_add(&trace->writer_slots, pa_bytes_of(chunk->writer),
                               (uint32_t)latest->count);
        if (slot == PA_NONE || !pa_array_push(latest, PA_NONE))
            return false;
    }
    trace->writer = latest->items[slot];
    if ((trace->writer == PA_NONE ||
         chunk->sequence < pa_trace_current_writer(trace)->next_sequence) &&
        !add_writer(trace))
        return false;
    latest->items[slot] = trace->writer;
    return true;
}

static bool follow_sequence(pa_trace_reading *trace, const pa_chunk *chunk) {
    pa_trace_writer *writer = pa_trace_current_writer(trace);
    uint64_t missed = chunk->sequence - writer->next_sequence;
    writer->next_sequence = (uint64_t)chunk->sequence + 1;
    writer->last_offset = chunk->offset;
    writer->is_closed = chunk->type == PA_CHUNK_CLOSE;
    if (missed == 0)
        return true;
    writer->losses++;
    trace->is_incomplete = true;
    return pa_reading_warn(trace->reading, &missing_chunk, missed,
                           "byte %" PRIu64 ": what was recorded just before this is lost",
                           chunk->offset);
}

static bool skip_unknown(pa_reading *reading, const pa_chunk *chunk) {
    if (chunk->flags & PA_CHUNK_REQUIRED)
        return pa_fail_at_byte(reading->err, PA_ERR_MALFORMED, chunk->offset,
                               "the trace cannot be read without its chunk of type %u, which "
                               "this release does not know; use a newer profkit",
                               chunk->type);
    return pa_reading_warn(reading, &unknown_chunk, 1,
                           "byte %" PRIu64 ": skipped an optional chunk of type %u, which this "
                           "release does not know",
                           chunk->offset, chunk->type);
}

static bool read_chunk(pa_trace_reading *trace, const pa_chunk *chunk) {
    trace->offset = chunk->offset;
    if (!find_writer(trace, chunk) || !follow_sequence(trace, chunk))
        return false;
    if (chunk->type < PA_CHUNK_OPEN || chunk->type >= PA_CHUNK_TYPE_END)
        return skip_unknown(trace->reading, chunk);
    if (!pa_content_open(&trace->content, chunk->payload) || !pa_trace_read_names(trace) ||
        (chunk_readers[chunk->type] && !chunk_readers[chunk->type](trace)))
        return false;
    if (trace->content.bad_count == 0)
        return true;
    trace->is_incomplete = true;
    return pa_reading_warn(trace->reading, &bad_record, trace->content.bad_count,
                           "byte %" PRIu64 ": skipped a record that breaks the format's rules, in "
                           "a chunk of type %u",
                           chunk->offset, chunk->type);
}

static bool check_writers(pa_trace_reading *trace) {
    pa_reading *reading = trace->reading;
    if (trace->writers.count == 0)
        return pa_fail_at_byte(reading->err, PA_ERR_TRUNCATED, pa_input_offset(reading->input),
                               "reached the end of the trace without finding a sound chunk");
    for (size_t i = 0; i < trace->writers.count; i++) {
        const pa_trace_writer *writer = &trace->writers.items[i];
        trace->is_incomplete |= !writer->is_closed;
        if (!writer->is_closed &&
            !pa_reading_warn(reading, &unfinished_trace, 1,
                             "byte %" PRIu64 ": a process's records stop here: it died, it is "
                             "still running, or the file was cut",
                             writer->last_offset))
            return false;
    }
    return true;
}

static void release(pa_trace_reading *trace) {
    pa_content_free(&trace->content);
    pa_array_free(&trace->writers);
    pa_text_ids_free(&trace->writer_slots);
    pa_array_free(&trace->latest_writers);
    pa_array_free(&trace->sources);
    pa_array_free(&trace->places);
    pa_text_ids_free(&trace->place_ids);
    pa_array_free(&trace->groups);
    pa_text_ids_free(&trace->series_ids);
    pa_array_free(&trace->series);
    pa_array_free(&trace->links);
    pa_array_free(&trace->ticks);
    pa_text_ids_free(&trace->part_ids);
    for (size_t i = 0; i < trace->parts.count; i++)
        pa_array_free(&trace->parts.items[i].file);
    pa_array_free(&trace->parts);
}

static bool read_trace(pa_reading *reading) {
    pa_trace_reading trace = {.reading = reading, .profile = reading->profile};
    pa_chunk_scan scan = {.reading = reading};
    bool ok = true;
    for (pa_chunk chunk; ok && pa_next_chunk(&scan, &chunk);)
        ok = read_chunk(&trace, &chunk);
    ok = ok && !scan.failed && check_writers(&trace) && pa_trace_settle_runs(&trace) &&
         pa_trace_settle_series(&trace) && pa_trace_settle_spans(&trace) &&
         pa_trace_settle_tracks(&trace) && pa_trace_settle_costs(&trace) &&
         pa_trace_settle_parts(&trace);
    release(&trace);
    return ok;
}

const pa_reader pa_reader_trace = {
    .about = {"trace", "profkit's own trace.bin: blocks, utilization, or any converted profile"},
    .probe = pa_trace_probe,
    .read = read_trace,
    .salvages = true,
};
