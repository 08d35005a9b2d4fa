#include "perf/stream.h"

#include <inttypes.h>

static const pa_concern truncated = {"truncated", true};
static const pa_concern damaged = {"damaged", true};
static const pa_concern hardware_trace = {"hardware-trace", true};

enum {
    UNPACKED_CAPACITY = 256 * 1024 /* more than any record, whose size is 16 bits */
};

static bool stop(pa_perf_stream *stream, const pa_concern *concern, uint64_t offset,
                 const char *cause) {
    stream->failed = !pa_reading_warn(stream->recording->reading, concern, 1,
                                      "%sbyte %" PRIu64 ": %s; what follows is lost", stream->label,
                                      offset, cause);
    return false;
}

static bool stop_at_cut(pa_perf_stream *stream, uint64_t offset) {
    return stop(stream, &truncated, offset, "the file is cut short");
}

static bool read_stored(pa_perf_stream *stream, pa_perf_record *record) {
    pa_input *input = stream->input;
    uint64_t offset = pa_input_offset(input);
    if (offset >= stream->end || (stream->end == PA_PERF_UNBOUNDED && !pa_input_need(input, 1)))
        return stream->ready.rest.length && stop_at_cut(stream, offset);
    if (!pa_input_need(input, PA_PERF_RECORD_HEADER_SIZE))
        return stop_at_cut(stream, offset);
    bool big_endian = stream->recording->big_endian;
    size_t size = pa_perf_u16_at(input->at + 6, big_endian);
    if (size < PA_PERF_RECORD_HEADER_SIZE || size > stream->end - offset)
        return stop(stream, &damaged, offset, "a record has an impossible size");
    if (!pa_input_need(input, size))
        return stop_at_cut(stream, offset);
    pa_perf_cursor bytes = {{input->at, size}, big_endian, false};
    input->at += size;
    record->offset = offset;
    return pa_perf_take_record(&bytes, record);
}

static bool start_unpacking(pa_perf_stream *stream, pa_perf_record record) {
    if (!stream->zstd) {
        stream->zstd = ZSTD_createDStream();
        stream->unpacked = malloc(UNPACKED_CAPACITY);
        stream->ready = (pa_perf_cursor){{stream->unpacked, 0}, record.body.big_endian, false};
        stream->failed = !stream->zstd || !stream->unpacked;
    }
    pa_slice payload = record.body.rest;
    if (record.type == PA_PERF_COMPRESSED2)
        payload = pa_perf_take(&record.body, pa_perf_u64(&record.body), 1);
    if (record.body.overrun)
        return stop(stream, &damaged, record.offset, "compressed data overruns its record");
    stream->packed = (ZSTD_inBuffer){payload.at, payload.length, 0};
    stream->packed_offset = record.offset;
    stream->zstd_has_more = true;
    return !stream->failed;
}

static bool count_unpacked(pa_perf_stream *stream, size_t more) {
    const pa_reading *reading = stream->recording->reading;
    const pa_limits *limits = &reading->input->limits;
    uint64_t before = stream->unpacked_total;
    stream->unpacked_total += more;
    bool is_part = *stream->label; /* or else the stream may read a copy, already unpacked once */
    uint64_t stored = pa_input_stored_bytes(is_part ? stream->input : reading->input);
    stream->failed = !pa_check_unpacked(limits, stream->unpacked_total, stored, reading->err) ||
                     (pa_memory_check_is_due(before, stream->unpacked_total) &&
                      !pa_check_memory(limits, reading->err));
    return !stream->failed;
}

static bool unpack_more(pa_perf_stream *stream) {
    pa_slice held = stream->ready.rest;
    if (held.length > UINT16_MAX)
        return stop(stream, &damaged, stream->packed_offset, "a record has an impossible size");
    memmove(stream->unpacked, held.at, held.length);
    ZSTD_outBuffer out = {stream->unpacked, UNPACKED_CAPACITY, held.length};
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
        return stop(stream, &damaged, stream->packed_offset, "the zstd data is damaged");
    stream->ready.rest = (pa_slice){stream->unpacked, out.pos};
    stream->zstd_has_more = stream->packed.pos < stream->packed.size || out.pos == out.size;
    return count_unpacked(stream, out.pos - held.length);
}

/* These records are followed by bytes that their own size leaves out. */
static bool skip_payload(pa_perf_stream *stream, pa_perf_record record) {
    bool is_trace = record.type == PA_PERF_AUXTRACE;
    uint64_t length = is_trace ? pa_perf_u64(&record.body) : pa_perf_u32(&record.body);
    if (length > stream->end - pa_input_offset(stream->input))
        return stop(stream, &damaged, record.offset, "a record has an impossible size");
    stream->failed = is_trace && !pa_reading_warn(stream->recording->reading, &hardware_trace, 1,
                                                  "hardware traces are not decoded; turn them into "
                                                  "samples with perf inject --itrace");
    return !stream->failed &&
           (pa_perf_skip(stream->input, length) || stop_at_cut(stream, record.offset));
}

bool pa_perf_stream_next(pa_perf_stream *stream, pa_perf_record *record) {
    for (bool going = true; going;) {
        if (pa_perf_take_record(&stream->ready, record)) {
            record->offset = stream->packed_offset;
            return true;
        }
        if (stream->zstd_has_more)
            going = unpack_more(stream);
        else if (!read_stored(stream, record))
            going = false;
        else if (record->type == PA_PERF_COMPRESSED || record->type == PA_PERF_COMPRESSED2)
            going = start_unpacking(stream, *record);
        else if (record->type == PA_PERF_TRACING_DATA || record->type == PA_PERF_AUXTRACE)
            going = skip_payload(stream, *record);
        else
            return true;
    }
    return false;
}

void pa_perf_stream_close(pa_perf_stream *stream) {
    ZSTD_freeDStream(stream->zstd);
    free(stream->unpacked);
}
