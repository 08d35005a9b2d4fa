/* Who wrote the trace: its runs, their clocks, and tracks that keep the writers apart. */
#include <inttypes.h>

#include "base/buffer.h"
#include "trace/reading.h"

static const pa_concern several_runs = {"several-runs", false};
static const pa_concern aligned_by_start = {"merge-aligned-by-start", false};

static int64_t time_if_known(pa_slice record, size_t offset) {
    int64_t time = (int64_t)pa_field_u64(record, offset);
    return pa_is_sane_time(time) ? time : PA_NO_TIME;
}

static bool read_writer(pa_trace_reading *trace, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    pa_reading *reading = trace->reading;
    const char *producer = pa_field_string(content, record, 16);
    const char *command = pa_field_string(content, record, 20);
    const char *host = pa_field_string(content, record, 24);
    if (!pa_record_is_sound(content))
        return true;
    pa_trace_current_writer(trace)->start = time_if_known(record, 0);
    pa_trace_current_writer(trace)->wall_start = time_if_known(record, 8);
    if (trace->writer == 0) {
        reading->producer = producer;
        reading->command = command;
        reading->host = host;
    }
    return true;
}

/* A bad record keeps its place, since tracks count them. */
static bool read_source(pa_trace_reading *trace, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    pa_origin origin = {.format = "trace"};
    origin.path = pa_field_name(content, record, 0);
    origin.producer = pa_field_name(content, record, 4);
    origin.command = pa_field_string(content, record, 8);
    origin.host = pa_field_string(content, record, 12);
    pa_record_is_sound(content);
    return pa_array_push(&trace->sources, origin);
}

bool pa_trace_read_opening(pa_trace_reading *trace) {
    pa_trace_writer *writer = pa_trace_current_writer(trace);
    writer->first_origin = (uint32_t)trace->sources.count + 1;
    writer->origin_count = trace->content.of[PA_RECORDS_SOURCES].count;
    return pa_trace_each(trace, PA_RECORDS_WRITER, read_writer) &&
           pa_trace_each(trace, PA_RECORDS_SOURCES, read_source);
}

static int64_t clamped(int64_t time) {
    return time > PA_FURTHEST_TIME    ? PA_FURTHEST_TIME
           : time < -PA_FURTHEST_TIME ? -PA_FURTHEST_TIME
                                      : time;
}

static void shift_interval(int64_t *start, int64_t *duration, int64_t shift) {
    int64_t end = clamped(*start + *duration + shift);
    *start = clamped(*start + shift);
    *duration = end - *start;
}

/* A run is one stretch of the file, so its evidence is one stretch of each array. */
static void shift_run(pa_trace_reading *trace, pa_trace_marks from, pa_trace_marks to,
                      int64_t shift) {
    pa_profile *profile = trace->profile;
    pa_span *pieces = profile->spans.pieces.items;
    pa_event *events = profile->spans.events.items;
    pa_moment *moments = profile->stacks.moments.items;
    for (size_t i = from.pieces; i < to.pieces; i++)
        shift_interval(&pieces[i].start, &pieces[i].duration, shift);
    for (size_t i = from.ticks; i < to.ticks; i++)
        trace->ticks.items[i].tick.time = clamped(trace->ticks.items[i].tick.time + shift);
    for (size_t i = from.events; i < to.events; i++) {
        shift_interval(&events[i].start, &events[i].duration, shift);
        events[i].host_time = clamped(events[i].host_time + shift);
    }
    for (size_t i = from.moments; i < to.moments && i < profile->stacks.moments.count; i++)
        moments[i].time = clamped(moments[i].time + shift);
    for (size_t id = from.series; id < to.series; id++) {
        pa_points *points = &profile->series.items[id].points;
        for (size_t i = 0; i < points->count; i++)
            points->items[i].time = clamped(points->items[i].time + shift);
    }
}

typedef struct run {
    size_t first_writer, end_writer;
    int64_t start, wall_start;
    pa_trace_marks from, to;
} run;

/* A run ends where no writer has chunks both before and after. */
static run find_run(pa_trace_reading *trace, size_t first) {
    pa_trace_writer *writers = trace->writers.items;
    run found = {
        first, first, PA_NO_TIME, PA_NO_TIME, writers[first].before, pa_trace_marks_now(trace)};
    for (uint64_t end = writers[first].last_offset; found.end_writer < trace->writers.count;
         found.end_writer++) {
        pa_trace_writer *writer = &writers[found.end_writer];
        if (writer->first_offset > end) {
            found.to = writer->before;
            break;
        }
        end = writer->last_offset > end ? writer->last_offset : end;
        writer->run = trace->run_count;
        if (found.start == PA_NO_TIME && writer->start != PA_NO_TIME) {
            found.start = writer->start;
            found.wall_start = writer->wall_start;
        }
    }
    trace->run_count++;
    return found;
}

/* Puts the run on the clock of the first that has one. */
static bool align(pa_trace_reading *trace, run own) {
    pa_profile *profile = trace->profile;
    if (own.start == PA_NO_TIME)
        return true;
    if (profile->start == PA_NO_TIME) {
        profile->start = own.start;
        profile->wall_start = own.wall_start;
        return true;
    }
    bool anchored = profile->wall_start != PA_NO_TIME && own.wall_start != PA_NO_TIME;
    int64_t delay = anchored ? clamped(own.wall_start - profile->wall_start) : 0;
    int64_t start = clamped(profile->start + delay);
    shift_run(trace, own.from, own.to, clamped(start - own.start));
    if (delay < 0) {
        profile->start = start;
        profile->wall_start = own.wall_start;
    }
    return anchored || pa_reading_warn(trace->reading, &aligned_by_start, 1,
                                       "the runs do not all record the wall clock, so they are "
                                       "taken to start together");
}

/* The file itself comes first, and then the files that it was converted from. */
static bool add_origins(pa_trace_reading *trace) {
    const pa_reading *reading = trace->reading;
    pa_origin own = {reading->path, "trace", reading->producer ? reading->producer : "trace",
                     reading->command, reading->host};
    bool ok = trace->sources.count == 0 || pa_profile_add_origin(trace->profile, own);
    for (size_t i = 0; ok && i < trace->sources.count; i++)
        ok = pa_profile_add_origin(trace->profile, trace->sources.items[i]);
    return ok;
}

/* The series of several runs need tracks to tell them apart. */
static bool give_series_tracks(pa_trace_reading *trace, run own) {
    pa_track unnamed = {.origin = (uint32_t)trace->places.count};
    if (!pa_array_push(&trace->places, (pa_trace_place){(uint32_t)own.first_writer, 0}))
        return false;
    for (size_t id = own.from.series; id < own.to.series; id++) {
        pa_series *series = &trace->profile->series.items[id];
        if (series->track == PA_NONE)
            series->track = pa_profile_track(trace->profile, unnamed);
        if (series->track == PA_NONE)
            return false;
    }
    return true;
}

bool pa_trace_settle_runs(pa_trace_reading *trace) {
    for (size_t first = 0; first < trace->writers.count;) {
        run own = find_run(trace, first);
        bool is_alone = own.end_writer - own.first_writer == trace->writers.count;
        if (!align(trace, own) || !(is_alone || give_series_tracks(trace, own)))
            return false;
        first = own.end_writer;
    }
    return add_origins(trace) &&
           (trace->run_count == 1 ||
            pa_reading_warn(trace->reading, &several_runs, 1,
                            "the trace holds %" PRIu32 " runs, which are added up; their processes "
                            "are marked from 'run 1' on",
                            trace->run_count));
}

/* Puts "WORD NUMBER" after a name. */
static bool mark(pa_profile *profile, const char **name, const char *word, uint32_t number) {
    pa_buffer text = {0};
    bool ok = pa_buffer_printf(&text, "%s%s%s %" PRIu32, *name ? *name : "", *name ? ", " : "",
                               word, number);
    *name = ok ? pa_profile_string(profile, pa_buffer_slice(&text)) : NULL;
    pa_array_free(&text);
    return *name != NULL;
}

/* A track with spans stays apart from every other, as when a process id was used twice. */
static uint32_t add_final_track(pa_trace_reading *trace, pa_track track, bool has_spans) {
    pa_profile *profile = trace->profile;
    pa_trace_place place = trace->places.items[track.origin];
    const pa_trace_writer *writer = &trace->writers.items[place.writer];
    track.origin = place.source < writer->origin_count ? writer->first_origin + place.source : 0;
    if (trace->run_count > 1 && !mark(profile, &track.process_name, "run", writer->run + 1))
        return PA_NONE;
    for (uint32_t fresh = (uint32_t)profile->tracks.count;;) {
        uint32_t id = pa_profile_track(profile, track);
        if (id >= fresh || !has_spans)
            return id;
        if (!mark(profile, &track.thread_name, "track", fresh + 1))
            return PA_NONE;
    }
}

static void translate(uint32_t *track, const uint32_t *map) {
    if (*track != PA_NONE)
        *track = map[*track];
}

static void translate_tracks(pa_profile *profile, const uint32_t *map) {
    for (size_t i = 0; i < profile->spans.pieces.count; i++)
        translate(&profile->spans.pieces.items[i].track, map);
    for (size_t i = 0; i < profile->spans.events.count; i++) {
        translate(&profile->spans.events.items[i].track, map);
        translate(&profile->spans.events.items[i].host_track, map);
    }
    for (size_t i = 0; i < profile->stacks.samples.count; i++)
        translate(&profile->stacks.samples.items[i].track, map);
    for (size_t i = 0; i < profile->series.count; i++)
        translate(&profile->series.items[i].track, map);
}

/* Tracks are grouped all or not at all. */
static bool keep_groups(pa_trace_reading *trace) {
    pa_profile *profile = trace->profile;
    bool are_grouped = trace->groups.count == profile->tracks.count;
    for (size_t id = 0; are_grouped && id < trace->groups.count; id++)
        are_grouped = trace->groups.items[id] != PA_NONE;
    profile->grouped_by_rank &= are_grouped && trace->groups.count;
    for (size_t id = 0; are_grouped && id < trace->groups.count; id++)
        if (!pa_array_push(&profile->group_of_track, trace->groups.items[id]))
            return false;
    return true;
}

bool pa_trace_settle_tracks(pa_trace_reading *trace) {
    pa_profile *profile = trace->profile;
    size_t count = profile->tracks.count;
    pa_track *first_tracks = profile->tracks.items;
    memset(&profile->tracks, 0, sizeof profile->tracks);
    pa_index_free(&profile->track_index);
    uint32_t *map = calloc(count + 1, sizeof *map);
    bool *has_spans = calloc(count + 1, sizeof *has_spans);
    bool ok = map && has_spans;
    for (size_t i = 0; ok && i < profile->spans.pieces.count; i++)
        has_spans[profile->spans.pieces.items[i].track] = true;
    for (size_t id = 0; ok && id < count; id++) {
        map[id] = add_final_track(trace, first_tracks[id], has_spans[id]);
        ok = map[id] != PA_NONE;
    }
    if (ok && profile->tracks.count != count)
        translate_tracks(profile, map);
    ok = ok && (profile->tracks.count != count || keep_groups(trace));
    free(first_tracks);
    free(map);
    free(has_spans);
    return ok;
}
