#include "time_monitor/run.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

/* TimeMonitor's own outermost block. Its exit hook often fails to close it. */
#define BIRTH_BLOCK "monitor_birth"

static const pa_concern open_blocks = {"unfinished-span", true};
static const pa_concern missing_record = {"missing-record", true};
static const pa_concern clock_set_back = {"clock-set-back", true};
static const pa_concern several_runs = {"several-runs", false};

typedef struct place {
    char text[32];
} place;

static place place_of(const pa_monitor_record *record) {
    place where = {""};
    if (record->line)
        snprintf(where.text, sizeof where.text, "line %" PRIu64 ": ", record->line);
    return where;
}

bool pa_monitor_parse_id(pa_slice text, pa_monitor_id *id) {
    size_t digits_at = text.length;
    while (digits_at > 0 && pa_is_digit(text.at[digits_at - 1]))
        digits_at--;
    if (digits_at == 0 || text.at[digits_at - 1] != '_')
        return false;
    id->path = (pa_slice){text.at, digits_at - 1};
    return pa_parse_unsigned(pa_slice_after(text, digits_at), &id->counter);
}

static bool begin_run(pa_monitor *monitor, int64_t time) {
    pa_profile *profile = monitor->reading->profile;
    char name[32];
    snprintf(name, sizeof name, "run %" PRIu32, ++monitor->run_count);
    monitor->track = pa_profile_track(profile, (pa_track){.thread_name = name});
    monitor->in_run = true;
    monitor->now = time;
    monitor->set_back = 0;
    if (monitor->run_count == 1)
        profile->start = profile->wall_start = time;
    return monitor->track != PA_NONE;
}

/* The wall clock can be set back. Later times move with it, so only one gap is lost. */
static bool advance(pa_monitor *monitor, const pa_monitor_record *record) {
    int64_t time = record->time + monitor->set_back;
    if (time >= monitor->now) {
        monitor->now = time < PA_FURTHEST_TIME ? time : PA_FURTHEST_TIME;
        return true;
    }
    monitor->set_back += monitor->now - time;
    return pa_reading_warn(monitor->reading, &clock_set_back, 1,
                           "%sthe clock goes back in %.*s, so the gap there counts as zero",
                           place_of(record).text, (int)record->id.path.length, record->id.path.at);
}

static pa_monitor_level *innermost(pa_monitor *monitor) {
    return &monitor->levels.items[monitor->levels.count - 1];
}

static bool add_tick(pa_monitor *monitor, const char *label, const char *position) {
    pa_spans *spans = &monitor->reading->profile->spans;
    uint32_t instance = spans->pieces.items[innermost(monitor)->piece].instance;
    return pa_array_push(&spans->ticks, (pa_tick){monitor->now, instance, label, position});
}

static bool enter(pa_monitor *monitor, const char *name) {
    pa_profile *profile = monitor->reading->profile;
    pa_span span = {.start = monitor->now,
                    .function = pa_profile_function(
                        profile, (pa_function){.name = name, .role = PA_ROLE_BLOCK}),
                    .track = monitor->track,
                    .depth = (uint32_t)monitor->levels.count};
    pa_monitor_level level = {.name = name, .piece = (uint32_t)profile->spans.pieces.count};
    return span.function != PA_NONE &&
           pa_spans_add(&profile->spans, span, PA_INSTANCE_OPEN) != PA_NONE &&
           pa_array_push(&monitor->levels, level);
}

static void leave(pa_monitor *monitor, bool finished) {
    pa_spans *spans = &monitor->reading->profile->spans;
    pa_span *span = &spans->pieces.items[innermost(monitor)->piece];
    span->duration = monitor->now - span->start;
    if (finished)
        spans->instances.items[span->instance] = 0;
    monitor->levels.count--;
}

static bool warn_missing(pa_monitor *monitor, const pa_monitor_record *record, const char *what,
                         const char *name) {
    return pa_reading_warn(monitor->reading, &missing_record, 1,
                           "%sthe %s of a block '%.200s' is missing, so it counts as open",
                           place_of(record).text, what, name);
}

/* Leaves the running blocks below `depth`, whose ends should have come before this record. */
static bool unwind(pa_monitor *monitor, const pa_monitor_record *record, size_t depth) {
    for (; monitor->levels.count > depth; leave(monitor, false))
        if (!warn_missing(monitor, record, "end", innermost(monitor)->name))
            return false;
    return true;
}

static bool continues(const pa_monitor_level *level, const pa_monitor_record *record) {
    return record->event != PA_MONITOR_STARTS &&
           (!level->has_counter || level->counter == record->id.counter);
}

/* Makes the running blocks those of the record's path, and moves on to its time. */
static bool follow_path(pa_monitor *monitor, const pa_monitor_record *record) {
    pa_slice rest = record->id.path;
    bool is_own = false;
    for (size_t depth = 0; !is_own; depth++) {
        pa_slice part = pa_slice_field(&rest, '/');
        is_own = pa_slice_end(part) == pa_slice_end(record->id.path);
        const char *name = pa_profile_string(monitor->reading->profile, part);
        bool is_running = depth < monitor->levels.count &&
                          monitor->levels.items[depth].name == name &&
                          (!is_own || continues(&monitor->levels.items[depth], record));
        if (is_running && is_own)
            return unwind(monitor, record, depth + 1) && advance(monitor, record);
        if (is_running)
            continue;
        if (!name || !unwind(monitor, record, depth) || !advance(monitor, record) ||
            !enter(monitor, name))
            return false;
        innermost(monitor)->has_start = is_own && record->event == PA_MONITOR_STARTS;
        if (!innermost(monitor)->has_start &&
            !(warn_missing(monitor, record, "start", name) && add_tick(monitor, NULL, NULL)))
            return false;
    }
    return true;
}

bool pa_monitor_add(pa_monitor *monitor, const pa_monitor_record *record) {
    if ((!monitor->in_run && !begin_run(monitor, record->time)) || !follow_path(monitor, record) ||
        !add_tick(monitor, record->label, record->position))
        return false;
    pa_monitor_level *own = innermost(monitor);
    own->counter = record->id.counter;
    own->has_counter = true;
    if (record->event == PA_MONITOR_ENDS)
        leave(monitor, own->has_start);
    return true;
}

bool pa_monitor_end_run(pa_monitor *monitor) {
    monitor->in_run = false;
    for (; monitor->levels.count; leave(monitor, false)) {
        const char *name = innermost(monitor)->name;
        bool is_expected = monitor->levels.count == 1 && strcmp(name, BIRTH_BLOCK) == 0;
        if (!is_expected &&
            !pa_reading_warn(monitor->reading, &open_blocks, 1,
                             "the block '%.200s' never ended: the program died or is still "
                             "running. It counts until the last record",
                             name))
            return false;
    }
    return true;
}

bool pa_monitor_finish(pa_monitor *monitor, double resolution) {
    pa_reading *reading = monitor->reading;
    pa_profile *profile = reading->profile;
    uint32_t metric = pa_profile_add_metric(profile, PA_SPAN_METRIC, "seconds", PA_CLOCK_WALL);
    if (metric == PA_NONE || !pa_monitor_end_run(monitor))
        return false;
    profile->metrics.items[metric].about.resolution = resolution;
    profile->evidence |= PA_HAS_SPANS | PA_HAS_CALLS;
    reading->producer = "TimeMonitor";
    return monitor->run_count < 2 ||
           pa_reading_warn(reading, &several_runs, 1,
                           "the file holds %" PRIu32 " runs, which are added up; each is a thread, "
                           "from 'run 1' on",
                           monitor->run_count);
}

void pa_monitor_free(pa_monitor *monitor) {
    pa_array_free(&monitor->levels);
}
