#include "model/merge.h"

#include <math.h>

static const pa_concern calls_dropped = {"merge-dropped-calls", true};
static const pa_concern edges_dropped = {"merge-dropped-graph", true};
static const pa_concern stacks_dropped = {"merge-dropped-stacks", true};
static const pa_concern times_dropped = {"merge-dropped-times", true};
static const pa_concern aligned_by_start = {"merge-aligned-by-start", false};
static const pa_concern separate_metrics = {"merge-separate-metrics", false};

static bool add_metrics(pa_profile *into, const pa_profile *from, uint32_t *map) {
    for (size_t i = 0; i < from->metrics.count; i++) {
        const pa_metric_entry *theirs = &from->metrics.items[i];
        map[i] = pa_profile_add_metric(into, theirs->recorded_name, theirs->about.unit,
                                       theirs->about.clock);
        if (map[i] == PA_NONE)
            return false;
        pa_metric *ours = &into->metrics.items[map[i]].about;
        if (isnan(ours->total))
            ours->total = ours->selected = 0;
        ours->total += theirs->about.total;
        ours->selected += theirs->about.selected;
        ours->resolution = fmax(ours->resolution, theirs->about.resolution);
    }
    return true;
}

static bool add_functions(pa_profile *into, const pa_profile *from, pa_rename_fn *rename,
                          void *context, uint32_t *map) {
    for (size_t i = 0; i < from->functions.count; i++) {
        pa_function function = from->functions.items[i];
        if (rename && !rename(context, &function))
            return false;
        map[i] = pa_profile_import_function(into, function);
        if (map[i] == PA_NONE)
            return false;
    }
    return true;
}

static bool add_tracks(pa_profile *into, const pa_profile *from, uint32_t *map) {
    for (size_t i = 0; i < from->tracks.count; i++) {
        pa_track track = from->tracks.items[i];
        track.origin += (uint32_t)into->origins.count;
        map[i] = pa_profile_track(into, track);
        if (map[i] == PA_NONE)
            return false;
    }
    return true;
}

static bool add_lines(pa_profile *into, const pa_profile *from, const pa_id_maps *maps) {
    for (uint32_t i = 0; i < from->lines.lines.count; i++) {
        pa_source_line line = from->lines.lines.items[i];
        line.function = maps->functions[line.function];
        if (line.file && !(line.file = pa_profile_string(into, pa_slice_of(line.file))))
            return false;
        uint32_t row = pa_line_costs_row(&into->lines, line, into->metrics.count);
        if (row == PA_NONE)
            return false;
        pa_ledger_add_row(&into->lines.ledger, row, &from->lines.ledger, i, maps->metrics);
    }
    return pa_ledger_fit(&into->lines.ledger, into->metrics.count, 0);
}

static int64_t difference(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

/* Finds what puts the times of `from` on the clock of `into`: by the wall clock where both know
 * it, and otherwise so that they start together. */
static bool align_clocks(pa_profile *into, const pa_profile *from, int64_t *shift) {
    *shift = 0;
    if (into->start == PA_NO_TIME) {
        into->start = from->start;
        into->wall_start = from->wall_start;
        return true;
    }
    if (from->start == PA_NO_TIME)
        return true;
    bool anchored = into->wall_start != PA_NO_TIME && from->wall_start != PA_NO_TIME;
    int64_t head_start = anchored ? difference(into->wall_start, from->wall_start) : 0;
    int64_t their_start = difference(into->start, head_start);
    *shift = difference(their_start, from->start);
    if (head_start > 0) {
        into->start = their_start;
        into->wall_start = from->wall_start;
    }
    return anchored || !(from->evidence & PA_HAS_TIMES) ||
           pa_warn(&into->warnings, &aligned_by_start, NULL, 1,
                   "the inputs do not all record the wall clock, so they are taken to start "
                   "together");
}

static bool add_evidence(pa_profile *into, const pa_profile *from, pa_id_maps *maps) {
    into->calls += from->calls;
    if (into->evidence & PA_HAS_TOTALS &&
        (!pa_profile_fit_totals(into) ||
         !pa_totals_add_all(&into->totals, &from->totals, maps->functions, maps->metrics)))
        return false;
    return align_clocks(into, from, &maps->time_shift) &&
           pa_stacks_add_all(&into->stacks, &from->stacks, maps) && add_lines(into, from, maps);
}

static bool add_profile(pa_profile *into, const pa_profile *from, pa_rename_fn *rename,
                        void *context) {
    pa_arena arena = {0};
    pa_id_maps maps = {pa_arena_array(&arena, uint32_t, from->functions.count),
                       pa_arena_array(&arena, uint32_t, from->metrics.count),
                       pa_arena_array(&arena, uint32_t, from->tracks.count), 0};
    bool ok = !arena.failed && add_metrics(into, from, maps.metrics) &&
              add_functions(into, from, rename, context, maps.functions) &&
              add_tracks(into, from, maps.tracks) && add_evidence(into, from, &maps) &&
              pa_warnings_add_all(&into->warnings, &from->warnings);
    for (size_t i = 0; ok && i < from->origins.count; i++)
        ok = pa_profile_add_origin(into, from->origins.items[i]);
    pa_arena_free(&arena);
    return ok;
}

/* Brings both sides down to the same kind of evidence. */
static bool level(pa_profile *into, pa_profile *from) {
    if (into->functions.count == 0 || from->functions.count == 0) {
        /* An empty profile lacks nothing. */
        into->evidence = from->evidence = into->functions.count ? into->evidence : from->evidence;
        return true;
    }
    if ((into->evidence ^ from->evidence) & PA_HAS_STACKS)
        return pa_profile_drop_to_totals(into) && pa_profile_drop_to_totals(from) &&
               pa_warn(&into->warnings, &stacks_dropped, NULL, 1,
                       "some inputs have no stacks, so the merged profile keeps only totals");
    if (!((into->evidence ^ from->evidence) & PA_HAS_TIMES))
        return true;
    pa_array_free(&into->stacks.moments);
    pa_array_free(&from->stacks.moments);
    return pa_warn(&into->warnings, &times_dropped, NULL, 1,
                   "some inputs have no sample times, so the merged profile has none");
}

/* `lacking` is what one side has and the other does not. */
static bool drop_detail(pa_profile *profile, uint32_t lacking) {
    if (lacking & PA_HAS_CALLS) {
        pa_totals_forget_calls(&profile->totals);
        if (!pa_warn(&profile->warnings, &calls_dropped, NULL, 1,
                     "some inputs do not count calls, so the merged counts are unknown"))
            return false;
    }
    if (lacking & PA_HAS_EDGES) {
        pa_totals_forget_edges(&profile->totals);
        return pa_warn(&profile->warnings, &edges_dropped, NULL, 1,
                       "some inputs have no call graph, so the merged profile has none");
    }
    return true;
}

bool pa_profile_merge(pa_profile *into, pa_profile *from) {
    if (!level(into, from))
        return false;
    uint32_t lacking = into->evidence ^ from->evidence;
    into->evidence = (into->evidence & from->evidence) | (lacking & PA_HAS_LINES);

    size_t our_metric_count = into->metrics.count;
    if (!add_profile(into, from, NULL, NULL) || !drop_detail(into, lacking))
        return false;
    if (into->metrics.count == our_metric_count && into->metrics.count == from->metrics.count)
        return true;
    return pa_warn(&into->warnings, &separate_metrics, NULL, 1,
                   "the inputs measure different things; each metric covers only the inputs that "
                   "have it");
}

pa_profile *pa_profile_copy(const pa_profile *from, pa_rename_fn *rename, void *context) {
    pa_profile *copy = pa_profile_new();
    if (!copy)
        return NULL;
    copy->evidence = from->evidence;
    copy->default_metric = from->default_metric;
    copy->grouped_by_track = from->grouped_by_track;
    if (add_profile(copy, from, rename, context))
        return copy;
    pa_profile_free(copy);
    return NULL;
}
