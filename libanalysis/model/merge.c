#include "model/merge.h"

#include <math.h>

static const pa_concern calls_dropped = {"merge-dropped-calls", true};
static const pa_concern edges_dropped = {"merge-dropped-graph", true};
static const pa_concern separate_metrics = {"merge-separate-metrics", false};

/* From the ids of the profile being added to the ids of the result. */
typedef struct id_maps {
    uint32_t *functions, *metrics;
} id_maps;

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

static bool add_evidence(pa_profile *into, const pa_profile *from, id_maps maps) {
    into->calls += from->calls;
    return pa_profile_fit_totals(into) &&
           pa_totals_add_all(&into->totals, &from->totals, maps.functions, maps.metrics);
}

static bool add_profile(pa_profile *into, const pa_profile *from, pa_rename_fn *rename,
                        void *context) {
    pa_arena arena = {0};
    id_maps maps = {pa_arena_array(&arena, uint32_t, from->functions.count),
                    pa_arena_array(&arena, uint32_t, from->metrics.count)};
    bool ok = !arena.failed && add_metrics(into, from, maps.metrics) &&
              add_functions(into, from, rename, context, maps.functions) &&
              add_evidence(into, from, maps) &&
              pa_warnings_add_all(&into->warnings, &from->warnings);
    for (size_t i = 0; ok && i < from->origins.count; i++)
        ok = pa_profile_add_origin(into, from->origins.items[i]);
    pa_arena_free(&arena);
    return ok;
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

bool pa_profile_merge(pa_profile *into, const pa_profile *from) {
    /* An empty profile lacks nothing. */
    if (into->functions.count == 0)
        into->evidence = from->evidence;
    uint32_t their_evidence = from->functions.count ? from->evidence : into->evidence;
    uint32_t lacking = into->evidence ^ their_evidence;
    into->evidence &= their_evidence;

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
    if (add_profile(copy, from, rename, context))
        return copy;
    pa_profile_free(copy);
    return NULL;
}
