/* Which calls are made more or less often, and how much growth they carry down the graph. */
#include <math.h>

#include "base/number.h"
#include "base/sort.h"
#include "compare/gate.h"

/* Counts vary a little with a hash seed, unless the whole profile is exact. */
#define CHANGED_EXACT_CALLS 1.005

static pa_edge_change change_in_counts(const pa_gate *gate, uint32_t edge) {
    const pa_matched *matched = gate->matched;
    pa_run_range olds = gate->old_runs;
    pa_run_range news = gate->new_runs;
    const double *calls = pa_by_run(matched, matched->edge_calls, edge);
    /* Primitive calls, or a function that recurses more would excuse itself. */
    const double *entries =
        pa_by_run(matched, matched->primitive_calls, matched->arcs.items[edge].from);
    double *rates = gate->scratch[0];
    for (uint32_t run = 0; run < matched->run_count; run++)
        rates[run] = calls[run] / (entries[run] > 1 ? entries[run] : 1);
    double margin = gate->noise == PA_NOISE_NONE ? CHANGED_EXACT_CALLS : PA_LEAST_RATIO;
    pa_edge_change change = {PA_STEADY, 0, 0, 0};
    if (pa_least(calls, news) > pa_greatest(calls, olds))
        change.risen_part = 1 - pa_mean(calls, olds) / pa_mean(calls, news);
    if (change.risen_part > 0 && pa_least(rates, news) > margin * pa_greatest(rates, olds)) {
        change.trend = PA_UP;
        change.added_part =
            fmin(change.risen_part, 1 - pa_mean(rates, olds) / pa_mean(rates, news));
    } else if (pa_least(rates, olds) > margin * pa_greatest(rates, news)) {
        change.trend = PA_DOWN;
        change.lost_part = 1 - pa_mean(rates, news) / pa_mean(rates, olds);
    }
    return change;
}

/* Without counts, only a call that one side never shows is known to have changed. */
static pa_edge_change change_in_presence(const pa_gate *gate, uint32_t edge) {
    const double *costs = pa_by_run(gate->matched, gate->matched->edge_costs, edge);
    bool was = pa_greatest(costs, gate->old_runs) > 0;
    bool is = pa_greatest(costs, gate->new_runs) > 0;
    if (was == is)
        return (pa_edge_change){PA_STEADY, 0, 0, 0};
    return is ? (pa_edge_change){PA_UP, 1, 0, 1} : (pa_edge_change){PA_DOWN, 0, 1, 0};
}

bool pa_find_edge_changes(pa_gate *gate) {
    const pa_matched *matched = gate->matched;
    gate->edges = pa_arena_array(&gate->arena, pa_edge_change, matched->arcs.count);
    for (uint32_t edge = 0; gate->edges && edge < matched->arcs.count; edge++) {
        gate->edges[edge] =
            matched->counted ? change_in_counts(gate, edge) : change_in_presence(gate, edge);
        if (gate->traits[matched->arcs.items[edge].to] & (PA_IS_IGNORED | PA_IS_TEST))
            gate->edges[edge].trend = PA_STEADY;
    }
    return gate->edges != NULL;
}

/* Extra calls may be costlier than the rest, as when a new test brings a larger input. So an edge
 * carries all its growth, as far as that much was carried into its caller. */
static double carried_by(const pa_gate *gate, uint32_t edge) {
    const pa_matched *matched = gate->matched;
    pa_arc arc = matched->arcs.items[edge];
    double risen = gate->edges[edge].risen_part;
    if (arc.from == arc.to || (matched->counted && risen == 0))
        return 0;
    double most = gate->edges[edge].trend == PA_UP || (gate->traits[arc.from] & PA_IS_HARNESS)
                      ? INFINITY
                      : gate->carried[arc.from];
    if (risen == 0 && most == 0)
        return 0;
    return fmax(risen * pa_gate_edge_share(gate, edge, gate->new_runs),
                fmin(pa_gate_edge_growth(gate, edge), most));
}

bool pa_find_carried_growth(pa_gate *gate) {
    const pa_matched *matched = gate->matched;
    size_t count = matched->graph.node_count;
    gate->carried = pa_arena_array(&gate->arena, double, count);
    double *cumulative = pa_arena_array(&gate->arena, double, count);
    pa_components components;
    if (gate->arena.failed || !pa_find_components(&components, &matched->graph, &gate->arena))
        return false;
    for (uint32_t item = 0; item < count; item++)
        cumulative[item] =
            pa_gate_share(gate, pa_by_run(matched, matched->cumulative, item), gate->new_runs);
    for (uint32_t component = components.count; component-- > 0;) {
        /* Inside a cycle, the costlier member is mostly the outer one. */
        uint32_t size = pa_group_size(components.members, component);
        if (size > 1 && !pa_sort_ids(components.members.items + components.members.first[component],
                                     size, pa_compare_falling, cumulative))
            return false;
        PA_EACH (item, components.members, component)
            PA_EACH (edge, matched->graph.entering, item)
                gate->carried[item] += carried_by(gate, edge);
    }
    return true;
}
