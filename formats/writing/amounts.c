#include "writing/amounts.h"

#include "base/number.h"

static const pa_concern negative_dropped = {"dropped-negative", true};
static const pa_concern counts_rounded = {"rounded-counts", true};
static const pa_concern unit_dropped = {"dropped-unit", true};

/* Stacks are too deep if they are beyond both of these. */
#define MOST_FRAMES 2e8
#define MOST_MEAN_DEPTH 2000

double pa_round_next(pa_rounding *rounding, double cost) {
    double whole = trunc(cost);
    double fraction = cost - whole + rounding->carried;
    rounding->carried = fraction - nearbyint(fraction);
    rounding->magnitude += fabs(cost);
    /* A carried half must not turn a cost of 0 into 1 or -1, so ties go to the even number. */
    return whole + nearbyint(fraction);
}

bool pa_check_magnitude(pa_writing *writing, uint32_t metric, const pa_rounding *rounding) {
    return rounding->magnitude < 0x1.FFp62 ||
           pa_fail(writing->err, PA_ERR_LIMIT,
                   "cannot write %s: the costs of %.100s are too large for 64-bit integers",
                   writing->target, pa_writing_metric(writing, metric)->name);
}

bool pa_warn_if_fractional(pa_writing *writing, uint32_t metric, double cost) {
    const pa_metric *about = pa_writing_metric(writing, metric);
    return pa_is_time(about) || pa_nearly_equal(cost, round(cost)) ||
           pa_writing_warn(writing, &counts_rounded, 1,
                           "rounded fractions of %.100s to whole numbers, and carried the "
                           "remainders",
                           about->name);
}

static bool round_by_function(pa_writing *writing, uint32_t metric, double *amounts) {
    const pa_stacks *stacks = writing->stacks;
    size_t function_count = writing->profile->functions.count;
    pa_arena arena = {0};
    uint32_t *leaf = pa_arena_array(&arena, uint32_t, stacks->samples.count);
    for (size_t id = 0; leaf && id < stacks->samples.count; id++)
        leaf[id] = amounts[id] == 0
                       ? PA_NONE
                       : pa_stacks_frame_at(stacks, stacks->samples.items[id].node).function;
    pa_groups samples;
    pa_rounding rounding = {0};
    bool ok = leaf && pa_group_by(&samples, function_count, leaf, sizeof *leaf,
                                  stacks->samples.count, &arena);
    for (uint32_t function = 0; ok && function < function_count; function++) {
        double self = 0;
        PA_EACH (id, samples, function) {
            self += amounts[id];
            amounts[id] = pa_round_next(&rounding, amounts[id]);
        }
        ok = pa_warn_if_fractional(writing, metric, self);
    }
    pa_arena_free(&arena);
    return ok && pa_check_magnitude(writing, metric, &rounding);
}

double *pa_stack_amounts(pa_writing *writing, uint32_t metric, uint32_t rules) {
    const pa_stacks *stacks = writing->stacks;
    const pa_metric *about = pa_writing_metric(writing, metric);
    double *amounts = pa_arena_array(&writing->arena, double, stacks->samples.count);
    if (!amounts)
        return NULL;
    double scale = pa_amount_scale(about);
    uint64_t dropped = 0;
    for (uint32_t id = 0; id < stacks->samples.count; id++) {
        double weight = pa_stacks_weight(stacks, id, metric);
        bool is_dropped = weight < 0 && (rules & PA_AMOUNTS_UNSIGNED);
        amounts[id] = is_dropped ? 0 : weight * scale;
        dropped += is_dropped;
    }
    if (dropped && !pa_writing_warn(writing, &negative_dropped, dropped,
                                    "%s cannot hold negative costs; left them out, so the total is "
                                    "too high",
                                    writing->target))
        return NULL;
    bool is_estimated = writing->profile->totals.arcs.count > 0;
    bool rounds = (rules & PA_AMOUNTS_WHOLE) || pa_is_time(about) || is_estimated;
    return !rounds || round_by_function(writing, metric, amounts) ? amounts : NULL;
}

bool pa_warn_of_unit(pa_writing *writing, const char *shown_as) {
    const pa_metric *metric = pa_writing_metric(writing, writing->metric);
    bool in_nanoseconds = pa_is_time(metric);
    return pa_writing_warn(
        writing, &unit_dropped, 1, "%s cannot name the unit: what its readers show as %s is %.100s",
        writing->target, shown_as, in_nanoseconds ? "nanoseconds" : metric->unit);
}

static bool has_weight(const pa_stacks *stacks, uint32_t sample) {
    for (uint32_t metric = 0; metric < stacks->weights.count; metric++)
        if (pa_stacks_weight(stacks, sample, metric) != 0)
            return true;
    return false;
}

bool pa_find_if_too_deep(pa_writing *writing, bool *too_deep) {
    const pa_stacks *stacks = writing->stacks;
    uint32_t *depth = calloc(stacks->nodes.count + 1, sizeof *depth);
    if (!depth)
        return false;
    for (size_t node = 1; node < stacks->nodes.count; node++)
        depth[node] = depth[stacks->nodes.items[node].parent] + 1;
    double frames = 0;
    double count = 0;
    for (uint32_t id = 0; id < stacks->samples.count; id++) {
        if (!has_weight(stacks, id))
            continue;
        frames += depth[stacks->samples.items[id].node];
        count++;
    }
    free(depth);
    *too_deep = frames > MOST_FRAMES && frames > MOST_MEAN_DEPTH * count;
    return true;
}

bool pa_check_depth(pa_writing *writing) {
    bool too_deep;
    return pa_find_if_too_deep(writing, &too_deep) &&
           (!too_deep || pa_fail(writing->err, PA_ERR_LIMIT,
                                 "cannot write %s: it spells out every stack, and these are so "
                                 "deep that they would fill gigabytes; speedscope, callgrind and "
                                 "pstats can hold them",
                                 writing->target));
}
