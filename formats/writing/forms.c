/* Totals or stacks for a writer, from whatever evidence a profile has. */
#include "base/number.h"
#include "model/derive.h"
#include "model/merge.h"
#include "writer.h"
#include "writing/unfold.h"

static const pa_concern cost_unlisted = {"unlisted-cost", false};
static const pa_concern total_differs = {"different-total", true};
static const pa_concern stacks_estimated = {"estimated-stacks", true};
static const pa_concern stacks_pruned = {"pruned-stacks", true};
static const pa_concern no_call_graph = {"no-call-graph", true};

static bool is_only_lines(const pa_profile *profile) {
    return !(profile->evidence & (PA_HAS_TOTALS | PA_HAS_CALL_PATHS));
}

static bool derive(pa_writing *writing) {
    const pa_profile *profile = writing->profile;
    if (!profile->functions.count && profile->series.count)
        return pa_fail(writing->err, PA_ERR_EVIDENCE,
                       "cannot write %s: the profile has only series of values over time, which "
                       "chrome can hold",
                       writing->target);
    writing->derived = pa_profile_copy(profile, NULL, NULL);
    if (!writing->derived)
        return false;
    writing->profile = writing->derived;
    return true;
}

static bool add_up_lines(pa_profile *profile) {
    const pa_line_costs *lines = &profile->lines;
    if (!pa_profile_fit_totals(profile))
        return false;
    for (uint32_t metric = 0; metric < lines->ledger.costs.count; metric++) {
        for (uint32_t row = 0; row < lines->lines.count; row++) {
            double self = pa_ledger_row(&lines->ledger, metric, row).cost.self;
            self = isnan(self) ? 0 : self;
            pa_ledger_add(&profile->totals.functions, metric, lines->lines.items[row].function,
                          (pa_figures){{self, self}, {NAN, NAN}, 0});
        }
    }
    profile->evidence |= PA_HAS_TOTALS;
    return true;
}

/* A listing that was cut short or rounded states a total that its rows do not add up to. */
static bool keep_total(pa_writing *writing, uint32_t metric) {
    pa_profile *profile = writing->derived;
    const pa_metric *about = pa_writing_metric(writing, metric);
    double listed = pa_profile_sum(profile, metric);
    double missing = about->selected - listed;
    if (fabs(missing) <= PA_ROUNDING * fmax(fabs(listed), fabs(about->total)))
        return true;
    if (missing < 0)
        return pa_writing_warn(writing, &total_differs, 1,
                               "the functions' costs add up to more %.100s than the total that the "
                               "input states, and their sum is the new total",
                               about->name);
    uint32_t function =
        pa_profile_import_function(profile, (pa_function){.name = "[unlisted cost]"});
    if (function == PA_NONE || !pa_profile_fit_totals(profile))
        return false;
    pa_ledger_add(&profile->totals.functions, metric, function,
                  (pa_figures){{missing, missing}, {NAN, NAN}, 0});
    return pa_writing_warn(writing, &cost_unlisted, 1,
                           "the input's total holds %.100s that it gives to no function; that is "
                           "written as [unlisted cost]",
                           about->name);
}

/* Calls are counted in one metric, and host functions have none in that of a device. */
static bool tally(pa_profile *profile, uint32_t metric) {
    profile->default_metric = metric;
    if (!pa_profile_drop_to_totals(profile))
        return false;
    pa_totals *totals = &profile->totals;
    for (size_t edge = 0; edge < totals->arcs.count; edge++)
        if (totals->functions.calls.items[totals->arcs.items[edge].to].all == 0)
            totals->edges.calls.items[edge] = (pa_calls){NAN, NAN};
    for (size_t id = 0; id < totals->functions.calls.count; id++)
        if (totals->functions.calls.items[id].all == 0)
            totals->functions.calls.items[id] = (pa_calls){NAN, NAN};
    return true;
}

bool pa_writing_use_totals(pa_writing *writing) {
    if (!derive(writing))
        return false;
    pa_profile *profile = writing->derived;
    if (profile->evidence & PA_HAS_CALL_PATHS)
        return tally(profile, writing->metric);
    bool ok = !is_only_lines(profile) || add_up_lines(profile);
    for (uint32_t metric = 0; ok && metric < profile->metrics.count; metric++)
        ok = keep_total(writing, metric);
    return ok;
}

/* Each line is a stack of one frame. What the lines lack of a function's cost is on no line. */
static bool stack_lines(pa_writing *writing, uint32_t metric) {
    const pa_profile *profile = writing->profile;
    const pa_line_costs *lines = &profile->lines;
    pa_stacks *stacks = &writing->derived_stacks;
    bool *has_lines = pa_arena_array(&writing->arena, bool, profile->functions.count);
    bool ok = has_lines != NULL;
    for (uint32_t row = 0; ok && row < lines->lines.count; row++) {
        pa_source_line line = lines->lines.items[row];
        has_lines[line.function] = true;
        ok = pa_add_lone_frame(stacks, (pa_frame){line.function, line.line}, metric,
                               pa_ledger_row(&lines->ledger, metric, row).cost.self);
    }
    for (uint32_t id = 0; ok && id < profile->functions.count; id++)
        ok = has_lines[id] ||
             pa_add_lone_frame(stacks, (pa_frame){id, 0}, metric,
                               pa_ledger_row(&profile->totals.functions, metric, id).cost.self);
    return ok;
}

static bool stack_totals(pa_writing *writing, uint32_t metric) {
    bool was_pruned;
    if (!pa_unfold_totals(writing->derived, metric, &writing->derived_stacks, &was_pruned))
        return false;
    return !was_pruned ||
           pa_writing_warn(
               writing, &stacks_pruned, 1,
               "not every path through the call graph is listed; on the others, " PA_PRUNED_NAME
               " stands for the frames above the function that spent the cost");
}

static bool warn_of_stacks(pa_writing *writing) {
    if (writing->profile->totals.arcs.count)
        return pa_writing_warn(
            writing, &stacks_estimated, 1,
            "the input has callers and callees but no stacks, so these are "
            "estimates; the total and each function's self cost are as measured");
    return pa_profile_has_call_graph(writing->profile) ||
           pa_writing_warn(writing, &no_call_graph, 1,
                           "the input has no call graph, so each function is a stack of its own, "
                           "with its self cost");
}

bool pa_writing_use_stacks(pa_writing *writing, bool all_metrics) {
    if (writing->profile->evidence & PA_HAS_CALL_PATHS) {
        writing->stacks = pa_profile_stacks(
            writing->profile, all_metrics ? PA_NONE : writing->metric, &writing->derived_stacks);
        return writing->stacks != NULL;
    }
    bool by_line = is_only_lines(writing->profile);
    bool ok = pa_writing_use_totals(writing) && warn_of_stacks(writing);
    for (uint32_t metric = 0; ok && metric < writing->profile->metrics.count; metric++)
        if (all_metrics || metric == writing->metric)
            ok = by_line ? stack_lines(writing, metric) : stack_totals(writing, metric);
    writing->stacks = &writing->derived_stacks;
    return ok;
}
