#include <math.h>

#include "trace/reading.h"

static uint32_t find_series(pa_trace_reading *trace, uint32_t number, pa_series series) {
    const uint32_t key[] = {trace->writer, number};
    uint32_t id = pa_text_ids_find(&trace->series_ids, pa_bytes_of(key));
    if (id != PA_NONE || !pa_array_push(&trace->profile->series, series) ||
        !pa_array_push(&trace->series, (pa_trace_series_state){0}))
        return id;
    return pa_text_ids_add(&trace->series_ids, pa_bytes_of(key), (uint32_t)trace->series.count - 1);
}

static bool read_definition(pa_trace_reading *trace, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    pa_series series = {.capacity = pa_field_double(record, 16),
                        .untimed = pa_field_u32(record, 24) & PA_STORED_UNTIMED};
    series.name = pa_field_name(content, record, 4);
    series.unit = pa_field_string(content, record, 8);
    series.track = pa_field_id_or(content, record, 12, &content->tracks, PA_NONE);
    if (!pa_record_is_sound(content))
        return pa_array_push(&content->series, PA_NONE);
    uint32_t id = find_series(trace, pa_field_u32(record, 0), series);
    if (id == PA_NONE)
        return false;
    trace->profile->series.items[id].capacity = isfinite(series.capacity) ? series.capacity : NAN;
    return pa_array_push(&content->series, id);
}

/* The last value must not seem to hold through the time of a chunk that was lost. */
static bool mark_loss(const pa_trace_reading *trace, pa_trace_series_state *state,
                      pa_points *points) {
    uint32_t losses = pa_trace_current_writer(trace)->losses;
    bool follows_loss = points->count && state->losses != losses;
    state->losses = losses;
    if (!follows_loss)
        return true;
    pa_point gap = {points->items[points->count - 1].time, NAN};
    return pa_array_push(points, gap);
}

static bool read_points(pa_trace_reading *trace, pa_records table) {
    pa_chunk_content *content = &trace->content;
    uint32_t id = pa_resolve(content, &content->series, table.subject);
    if (!pa_record_is_sound(content) || table.count == 0)
        return true;
    pa_points *points = &trace->profile->series.items[id].points;
    if (!mark_loss(trace, &trace->series.items[id], points) ||
        !pa_array_reserve(points, table.count))
        return false;
    pa_point *next = points->items + points->count;
    int64_t latest = points->count ? next[-1].time : INT64_MIN;
    bool is_unsorted = false;
    for (size_t i = 0; i < table.count; i++) {
        pa_slice record = pa_record_at(&table, i);
        pa_point point = {(int64_t)pa_field_u64(record, 0), pa_field_double(record, 8)};
        if (!pa_is_sane_time(point.time)) {
            content->bad_count++;
            continue;
        }
        is_unsorted |= point.time < latest;
        latest = point.time;
        *next++ = (pa_point){point.time, isfinite(point.value) ? point.value : NAN};
    }
    points->count = (size_t)(next - points->items);
    trace->series.items[id].is_unsorted |= is_unsorted;
    return true;
}

bool pa_trace_read_series(pa_trace_reading *trace) {
    bool ok = pa_trace_each(trace, PA_RECORDS_SERIES, read_definition);
    for (size_t i = 0; ok && i < trace->content.all.count; i++)
        if (trace->content.all.items[i].kind == PA_RECORDS_POINTS)
            ok = read_points(trace, trace->content.all.items[i]);
    return ok;
}

bool pa_trace_settle_series(pa_trace_reading *trace) {
    for (size_t id = 0; id < trace->series.count; id++)
        if (trace->series.items[id].is_unsorted &&
            !pa_sort_points(&trace->profile->series.items[id].points))
            return false;
    return true;
}
