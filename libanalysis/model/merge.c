#include "model/merge.h"

#include "model/append.h"
#include "model/derive.h"

static const pa_concern calls_dropped = {"merge-dropped-calls", true};
static const pa_concern edges_dropped = {"merge-dropped-graph", true};
static const pa_concern stacks_dropped = {"merge-dropped-stacks", true};
static const pa_concern spans_dropped = {"merge-dropped-spans", true};
static const pa_concern times_dropped = {"merge-dropped-times", true};
static const pa_concern separate_metrics = {"merge-separate-metrics", false};

enum {
    COST_EVIDENCE = PA_HAS_TOTALS | PA_HAS_CALL_PATHS,
    /* These stay alongside whatever the other side has. */
    SIDE_EVIDENCE =
        PA_HAS_LINES | PA_HAS_SERIES | PA_HAS_TICKS | PA_HAS_DEVICES | PA_HAS_ALLOCATIONS,
};

static bool has_costs(const pa_profile *profile) {
    return (profile->evidence & COST_EVIDENCE) && profile->functions.count;
}

/* A profile that is empty, or has only lines or series, lacks nothing. The time of its lines is
 * no part of the other's call graph, so it becomes a metric of its own. */
static bool follow(pa_profile *follower, const pa_profile *leader) {
    follower->evidence = (follower->evidence & SIDE_EVIDENCE) | leader->evidence;
    for (size_t i = 0;
         has_costs(leader) && follower->lines.lines.count && i < follower->metrics.count; i++) {
        pa_metric_entry *ours = &follower->metrics.items[i];
        if (strcmp(ours->recorded_name, "time") == 0 &&
            !(ours->about.name = ours->recorded_name =
                  pa_profile_string(follower, pa_slice_of("line_time"))))
            return false;
    }
    return true;
}

static bool differ(const pa_profile *a, const pa_profile *b, uint32_t evidence) {
    return (a->evidence ^ b->evidence) & evidence;
}

/* Brings both sides down to the same kind of evidence. */
static bool level(pa_profile *into, pa_profile *from) {
    if (!has_costs(into) || !has_costs(from))
        return has_costs(into) ? follow(from, into) : follow(into, from);
    if (differ(into, from, PA_HAS_SPANS) &&
        !(pa_profile_drop_to_stacks(into) && pa_profile_drop_to_stacks(from) &&
          pa_warn(&into->warnings, &spans_dropped, NULL, 1,
                  "some inputs have no spans, so the merged profile has no timeline")))
        return false;
    if (differ(into, from, PA_HAS_STACKS))
        return pa_profile_drop_to_totals(into) && pa_profile_drop_to_totals(from) &&
               pa_warn(&into->warnings, &stacks_dropped, NULL, 1,
                       "some inputs have no stacks, so the merged profile keeps only totals");
    if (!differ(into, from, PA_HAS_TIMES) || !(into->evidence & PA_HAS_STACKS))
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
        pa_stacks_forget_calls(&profile->stacks);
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

static uint32_t same_metric(pa_profile *into, const pa_profile *from, uint32_t metric) {
    const pa_metric_entry *theirs = &from->metrics.items[metric];
    return pa_profile_add_metric(into, theirs->recorded_name, theirs->about.unit,
                                 theirs->about.clock);
}

static bool has_metric(const pa_profile *profile, const pa_metric_entry *wanted) {
    for (size_t i = 0; i < profile->metrics.count; i++) {
        const pa_metric_entry *ours = &profile->metrics.items[i];
        if (strcmp(ours->recorded_name, wanted->recorded_name) == 0 &&
            strcmp(ours->about.unit, wanted->about.unit) == 0 &&
            ours->about.clock == wanted->about.clock)
            return true;
    }
    return false;
}

/* Whether its functions have costs in a metric that the other lacks. That of a line profile which
 * was merged in earlier is no such metric. */
static bool measures_more(const pa_profile *profile, const pa_profile *other) {
    for (uint32_t id = 0; id < profile->metrics.count; id++)
        if (!has_metric(other, &profile->metrics.items[id]) &&
            (!profile->lines.lines.count || pa_profile_sum(profile, id) != 0))
            return true;
    return false;
}

static bool merge_evidence(pa_profile *into, pa_profile *from) {
    bool both_have_costs = has_costs(into) && has_costs(from);
    bool takes_default = has_costs(from) && !has_costs(into);
    bool adds_lines = into->lines.lines.count || from->lines.lines.count;
    if (!level(into, from))
        return false;
    /* Calls belong to no metric, so they would be those of other inputs than the cost is. */
    bool calls_mislead = both_have_costs && (into->evidence & PA_HAS_TOTALS) &&
                         (measures_more(into, from) || measures_more(from, into));
    uint32_t lacking = into->evidence ^ from->evidence;
    into->evidence = (into->evidence & from->evidence) | (lacking & SIDE_EVIDENCE);

    size_t our_metric_count = into->metrics.count;
    if (!pa_profile_append(into, from, NULL, NULL) || !drop_detail(into, lacking))
        return false;
    uint32_t their_default = same_metric(into, from, from->default_metric);
    if (their_default == PA_NONE)
        return false;
    if (takes_default)
        into->default_metric = their_default;
    if ((into->metrics.count == our_metric_count && into->metrics.count == from->metrics.count) ||
        !(both_have_costs || adds_lines))
        return true;
    if (calls_mislead) {
        into->evidence &= ~(uint32_t)PA_HAS_CALLS;
        pa_totals_forget_calls(&into->totals);
    }
    return pa_warn(&into->warnings, &separate_metrics, NULL, 1,
                   "the inputs measure different things, or by different clocks, so each metric "
                   "covers only the inputs that have it; %.200s has %s",
                   from->origins.items[0].path, into->metrics.items[their_default].about.name);
}

bool pa_profile_merge(pa_profile *into, pa_profile *from) {
    for (pa_part part = 0; part < PA_PART_COUNT; part++) {
        if (!into->parts[part]) {
            into->parts[part] = from->parts[part];
            from->parts[part] = NULL;
        } else if (from->parts[part] && !merge_evidence(into->parts[part], from->parts[part])) {
            return false;
        }
    }
    return merge_evidence(into, from);
}

pa_profile *pa_profile_copy(const pa_profile *from, pa_rename_fn *rename, void *context) {
    pa_profile *copy = pa_profile_new();
    if (!copy)
        return NULL;
    copy->evidence = from->evidence;
    copy->default_metric = from->default_metric;
    copy->grouped_by_rank = from->grouped_by_rank;
    if (pa_profile_append(copy, from, rename, context))
        return copy;
    pa_profile_free(copy);
    return NULL;
}
