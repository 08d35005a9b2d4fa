/* The tests that confirm a unit's growth: by counts, by the spread of runs, or as it stands. */
#include "compare/gate.h"

#include <math.h>

#include "base/number.h"

enum {
    RUNS_TO_STAND_FOR_BOTH = 3, /* on one side, if the other has only one */
    MOST_RUNS_SUGGESTED = 50
};

#define LEAST_RATIO 1.05

/* A function's speed beside the others' shifts this much between batches, however many runs. */
#define BATCH_VARIANCE (0.04 * 0.04)

/* The chance that noise may have of showing as much is shared out by size, which keeps a small
 * function that was hit by one time slice quiet. */
#define SENSITIVITY 0.3
#define MOST_WEIGHT 0.2
#define SAMPLING_ERROR_RATE 0.01
#define SUSPECT_P_VALUE 0.25

/* Calls that went away may have been this much costlier than the runs show. */
#define COUNT_SAFETY 2.0

double pa_gate_share(const pa_gate *gate, const double *costs, pa_run_range runs) {
    double sum = 0;
    for (uint32_t run = runs.first; run < runs.first + runs.count; run++)
        sum += pa_positive_part(costs[run]) * gate->scales[run];
    return sum / runs.count;
}

static double *shares_of(const pa_gate *gate, const double *costs) {
    for (uint32_t run = 0; run < gate->matched->run_count; run++)
        gate->scratch[0][run] = pa_positive_part(costs[run]) * gate->scales[run];
    return gate->scratch[0];
}

bool pa_gate_tests_costs(const pa_gate *gate) {
    uint32_t olds = gate->old_runs.count;
    uint32_t news = gate->new_runs.count;
    return gate->noise != PA_NOISE_TIMED || (olds > 1 && news > 1) ||
           olds >= RUNS_TO_STAND_FOR_BOTH || news >= RUNS_TO_STAND_FOR_BOTH;
}

static double allowed_p_value(const pa_unit *unit, double growth) {
    return SENSITIVITY * fmin(unit->after - growth + PA_LOG_OFFSET, MOST_WEIGHT);
}

/* Welch's test that the unit grew by over half of the least share, given so many runs a side. */
static double p_value_with(const pa_gate *gate, const pa_unit *unit, double growth, double old_runs,
                           double new_runs) {
    double after = unit->after + PA_LOG_OFFSET;
    double excess = log(after / (after - growth + gate->options.least_share / 2));
    double olds = unit->estimates[0].spread / old_runs;
    double news = unit->estimates[1].spread / new_runs;
    double weighed = olds * olds / (old_runs + 1) + news * news / (new_runs + 1);
    double freedom = pa_ratio((olds + news) * (olds + news), weighed, old_runs + new_runs + 2);
    return pa_student_tail(excess / sqrt(olds + news + BATCH_VARIANCE + gate->speed_variance),
                           freedom);
}

static double p_value_of(const pa_gate *gate, const pa_unit *unit, double growth) {
    return p_value_with(gate, unit, growth, unit->estimates[0].runs, unit->estimates[1].runs);
}

/* The share that one sample stands for in a side's mean. */
static double sample_share(const pa_gate *gate, pa_run_range runs) {
    double sum = 0;
    for (uint32_t run = runs.first; run < runs.first + runs.count; run++) {
        const pa_run *about = &gate->matched->runs[run]->about;
        sum += about->total * gate->scales[run] / fmax(1, about->samples);
    }
    return sum / runs.count / runs.count;
}

/* Samples fall by chance, and so do those of the anchors that the unit is measured against.
 * `runs` is a side's, or 0 for as many as there are. */
static bool exceeds_sampling_error(const pa_gate *gate, const pa_unit *unit, double growth,
                                   double runs) {
    if (gate->noise != PA_NOISE_SAMPLED)
        return true;
    double step = sample_share(gate, gate->old_runs) * (runs ? gate->old_runs.count / runs : 1) +
                  sample_share(gate, gate->new_runs) * (runs ? gate->new_runs.count / runs : 1);
    double share = unit->after - growth / 2;
    return pa_normal_tail(growth / sqrt(step * share * (1 + share))) <=
           SAMPLING_ERROR_RATE * fmin(share, MOST_WEIGHT);
}

static bool matters(const pa_gate *gate, const pa_unit *unit, double growth) {
    return growth >= gate->options.least_share &&
           (gate->noise == PA_NOISE_NONE || unit->after >= LEAST_RATIO * (unit->after - growth));
}

static bool costs_confirm(const pa_gate *gate, const pa_unit *unit, double growth) {
    if (!matters(gate, unit, growth) || !pa_gate_tests_costs(gate))
        return false;
    if (gate->noise == PA_NOISE_NONE) {
        const double *shares = shares_of(gate, unit->costs);
        return pa_least(shares, gate->new_runs) > pa_greatest(shares, gate->old_runs);
    }
    return p_value_of(gate, unit, growth) <= allowed_p_value(unit, growth) &&
           exceeds_sampling_error(gate, unit, growth, 0);
}

/* What extra calls cost in the quickest run, less a generous reckoning of what they replace. */
static double net_of_counts(const pa_gate *gate, const pa_unit *unit) {
    const pa_matched *matched = gate->matched;
    const double *self = pa_by_run(matched, matched->self, unit->item);
    double added = 0;
    double lost = 0;
    double call_balance = 0;
    bool has_new_call = false;
    PA_EACH (edge, matched->graph.leaving, unit->item) {
        pa_edge_change change = gate->edges[edge];
        if (change.trend == PA_STEADY)
            continue;
        bool recurses = matched->arcs.items[edge].to == unit->item;
        const double *shares =
            shares_of(gate, recurses ? self : pa_by_run(matched, matched->edge_costs, edge));
        const double *calls = pa_by_run(matched, matched->edge_calls, edge);
        added += change.added_part * pa_least(shares, gate->new_runs);
        lost += change.lost_part * pa_median(shares, gate->old_runs, gate->scratch[1]);
        call_balance += pa_mean(calls, gate->new_runs) - pa_mean(calls, gate->old_runs);
        has_new_call |= change.added_part == 1;
    }
    /* As many calls, to other functions, are what a rename looks like. */
    double net = added - COUNT_SAFETY * (call_balance == 0 ? 2 : 1) * lost;
    if (!has_new_call)
        return net;
    /* A new call may only do what the function did itself. */
    const double *shares = shares_of(gate, self);
    double old_self = pa_median(shares, gate->old_runs, gate->scratch[1]);
    return net - COUNT_SAFETY * old_self + fmin(old_self, pa_least(shares, gate->new_runs));
}

static bool counts_confirm(const pa_gate *gate, const pa_unit *unit) {
    if (!gate->matched->counted || !unit->is_edited || !(unit->growth >= gate->options.least_share))
        return false;
    double net = net_of_counts(gate, unit) - gate->carried[unit->item];
    return net >= 2 * gate->options.least_share && unit->growth >= net / 2;
}

static double runs_to_settle(const pa_gate *gate, const pa_unit *unit) {
    uint32_t fewer =
        gate->old_runs.count < gate->new_runs.count ? gate->old_runs.count : gate->new_runs.count;
    for (uint32_t runs = fewer < 2 ? 3 : fewer + 1; runs <= MOST_RUNS_SUGGESTED; runs++)
        if (p_value_with(gate, unit, unit->growth, runs, runs) <=
                allowed_p_value(unit, unit->growth) &&
            exceeds_sampling_error(gate, unit, unit->growth, runs))
            return runs;
    return NAN;
}

/* A sampler that walks frame pointers, or no stack at all, puts a function beside its caller. Once
 * it is inlined, its cost shows up in a sibling. */
static double vanished_beside(const pa_gate *gate, uint32_t item) {
    const pa_matched *matched = gate->matched;
    double most = 0;
    PA_EACH (entering, matched->graph.entering, item) {
        double vanished = 0;
        PA_EACH (edge, matched->graph.leaving, matched->arcs.items[entering].from) {
            const uint32_t *runs_in = matched->items[matched->arcs.items[edge].to].runs_in;
            vanished -= runs_in[PA_BASE] && runs_in[PA_HEAD] ? 0 : pa_gate_edge_growth(gate, edge);
        }
        most = fmax(most, vanished);
    }
    return most;
}

static void judge(const pa_gate *gate, pa_unit *unit) {
    unit->before = pa_positive_part(exp(unit->estimates[0].mean) - PA_LOG_OFFSET);
    unit->after = pa_positive_part(exp(unit->estimates[1].mean) - PA_LOG_OFFSET);
    double own_growth = unit->after - unit->before * fmax(1, unit->call_ratio);
    if (gate->noise == PA_NOISE_SAMPLED && matters(gate, unit, own_growth))
        own_growth -= vanished_beside(gate, unit->item);
    unit->growth = fmin(own_growth, unit->after - unit->before - gate->carried[unit->item]);
    bool by_costs = costs_confirm(gate, unit, unit->growth);
    unit->is_confirmed = by_costs || counts_confirm(gate, unit);
    unit->grew_itself = unit->is_confirmed || costs_confirm(gate, unit, own_growth);
    if (!matters(gate, unit, unit->growth) || gate->noise == PA_NOISE_NONE)
        return;
    if (pa_gate_tests_costs(gate) && (by_costs || !unit->is_confirmed))
        unit->p_value = p_value_of(gate, unit, unit->growth);
    unit->is_suspect = !unit->is_confirmed && !(unit->p_value > SUSPECT_P_VALUE);
    if (unit->is_suspect)
        unit->runs_needed = runs_to_settle(gate, unit);
}

bool pa_gate_run(pa_gate *gate) {
    const pa_matched *matched = gate->matched;
    gate->new_side = gate->old_side == PA_BASE ? PA_HEAD : PA_BASE;
    gate->old_runs = matched->sides[gate->old_side];
    gate->new_runs = matched->sides[gate->new_side];
    gate->noise = (pa_noise)matched->runs[0]->about.noise;
    gate->scratch[0] = pa_arena_array(&gate->arena, double, matched->run_count);
    gate->scratch[1] = pa_arena_array(&gate->arena, double, matched->run_count);
    if (gate->arena.failed || !pa_find_edge_changes(gate) || !pa_find_units(gate) ||
        !pa_find_speeds(gate) || !pa_find_carried_growth(gate) || !pa_estimate_units(gate))
        return false;
    for (size_t i = 0; i < gate->units.count; i++)
        judge(gate, &gate->units.items[i]);
    return true;
}

void pa_gate_free(pa_gate *gate) {
    pa_array_free(&gate->units);
    pa_arena_free(&gate->arena);
}
