/* The count test: extra calls are a fact that one run can show, and their cost is then a matter of
 * being generous enough about noise. */
#include <math.h>

#include "compare/gate.h"

enum {
    LEAST_VOTERS = 5
};

/* Calls that went away may have been this much costlier than the runs show, or in runs that were
 * disturbed more, as many deviations costlier as unchanged code strayed. */
#define COUNT_SAFETY 2.0
#define SAFETY_DEVIATIONS 3.0

/* Times the least share, that must be left after that. */
#define COUNT_MARGIN 1.5

/* Calls that went into a comprehension or a helper still cost what the callee's calls now do. Where
 * it has no more calls than before, nothing is known, and this is infinite. */
static double cost_if_only_moved(const pa_gate *gate, uint32_t edge) {
    const pa_matched *matched = gate->matched;
    uint32_t callee = matched->arcs.items[edge].to;
    const double *calls = pa_by_run(matched, matched->calls, callee);
    if (pa_least(calls, gate->new_runs) <= PA_LEAST_RATIO * pa_greatest(calls, gate->old_runs))
        return INFINITY;
    return pa_gate_share(gate, pa_by_run(matched, matched->cumulative, callee), gate->new_runs) *
           pa_mean(calls, gate->old_runs) / pa_mean(calls, gate->new_runs);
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
            pa_gate_shares(gate, recurses ? self : pa_by_run(matched, matched->edge_costs, edge));
        const double *calls = pa_by_run(matched, matched->edge_calls, edge);
        added += change.added_part * pa_least(shares, gate->new_runs);
        lost += fmin(change.lost_part * pa_median(shares, gate->old_runs, gate->scratch[1]),
                     cost_if_only_moved(gate, edge));
        call_balance += pa_mean(calls, gate->new_runs) - pa_mean(calls, gate->old_runs);
        has_new_call |= change.added_part == 1;
    }
    /* As many calls, to other functions, are what a rename looks like. */
    double safety = fmax(COUNT_SAFETY, exp(SAFETY_DEVIATIONS * gate->scatter));
    double net = added - safety * (call_balance == 0 ? 2 : 1) * lost;
    if (!has_new_call)
        return net;
    /* A new call may only do what the function did itself. */
    const double *shares = pa_gate_shares(gate, self);
    double old_self = pa_median(shares, gate->old_runs, gate->scratch[1]);
    return net - safety * old_self + fmin(old_self, pa_least(shares, gate->new_runs));
}

/* Whether most of the functions that are called more often cost more for it. One disturbed
 * function can hide the growth of their sum, but cannot outvote the others. */
static bool more_calls_cost_more(const pa_gate *gate) {
    double balance = 0;
    size_t voters = 0;
    for (size_t i = 0; i < gate->units.count; i++) {
        const pa_unit *unit = &gate->units.items[i];
        if (unit->is_edited || unit->call_ratio < PA_LEAST_RATIO)
            continue;
        double weight = fmin(unit->before, unit->after);
        balance += unit->after >= unit->before * sqrt(unit->call_ratio) ? weight : -weight;
        voters++;
    }
    return voters >= LEAST_VOTERS && balance > 0;
}

/* More calls may only be the same work in smaller pieces, so the costs must bear them out. */
bool pa_counts_confirm(const pa_gate *gate, pa_unit *unit) {
    if (!gate->matched->counted || !unit->is_edited)
        return false;
    double net = net_of_counts(gate, unit) - gate->carried[unit->item];
    if (net < COUNT_MARGIN * gate->options.least_share)
        return false;
    if (unit->growth >= fmax(net / 2, gate->options.least_share))
        return true;
    if (gate->noise == PA_NOISE_NONE || !more_calls_cost_more(gate))
        return false;
    unit->growth = fmin(net, unit->after);
    return true;
}
