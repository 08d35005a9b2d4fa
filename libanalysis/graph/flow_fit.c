/* Costs for the edges that have none of their own, or only an estimate.
 *
 * A callee's cost is first split among its callers by calls. That alone can give a caller more than
 * its recorded cumulative, so the split is then fitted to both ends by scaling in turn (iterative
 * proportional fitting). A split that already agrees with both ends stays as it is. */
#include "base/number.h"
#include "graph/flow.h"

enum {
    MOST_ROUNDS = 5000,
    MOST_EDGE_VISITS = 30 * 1000 * 1000
};

/* Loose edges are fitted to three things: the function that makes the calls, which only sets a
 * limit, and the components at their two ends. */
enum {
    CALLING_FUNCTION,
    CALLER,
    CALLEE,
    SIDE_COUNT
};

typedef struct side {
    double *target; /* what its loose edges should hold; NaN if nothing says */
    double *held;
} side;

typedef struct loose_edge {
    uint32_t edge; /* PA_NONE for calls from outside the graph, which have no caller to fit */
    uint32_t ends[SIDE_COUNT];
    double cost;
} loose_edge;

typedef struct fitting {
    pa_flow *flow;
    PA_ARRAY(loose_edge) loose;
    side sides[SIDE_COUNT];
    double *open_cost; /* of a component whose cost is unknown: what its callers bring, less its
                          own loose edges; NaN for the others */
} fitting;

static bool is_loose(const pa_flow *flow, uint32_t edge) {
    pa_figures recorded = pa_flow_edge(flow, edge);
    return (isnan(recorded.cost.cumulative) || (recorded.flags & PA_ESTIMATED_CUMULATIVE)) &&
           !pa_flow_is_inside(flow, edge);
}

static bool is_entered(const pa_flow *flow, uint32_t function) {
    PA_EACH (edge, flow->graph.entering, function)
        if (!pa_flow_is_inside(flow, edge))
            return true;
    return flow->entry_calls[function] > 0;
}

/* A component that is entered at one member costs that member's cumulative. One with several
 * entrances costs what its members hold. */
static void set_targets(fitting *fit, uint32_t component) {
    const pa_flow *flow = fit->flow;
    double cost = NAN;
    double settled = 0;
    double loose = 0;
    size_t entrances = 0;
    PA_EACH (member, flow->components.members, component) {
        cost = fmax(cost, pa_flow_function(flow, member).cost.cumulative);
        entrances += is_entered(flow, member);
        double own = flow->self[member];
        PA_EACH (edge, flow->graph.leaving, member)
            *(is_loose(flow, edge) ? &loose : &own) += flow->edge[edge];
        double room = pa_flow_function(flow, member).cost.cumulative - own;
        fit->sides[CALLING_FUNCTION].target[member] = room < 0 ? 0 : room;
        settled += own;
    }
    bool known = entrances <= 1 && !isnan(cost);
    fit->sides[CALLER].target[component] = known ? pa_positive_part(cost - settled) : NAN;
    if (!known)
        cost = settled + loose;
    PA_EACH (edge, flow->entering_component, component)
        if (!is_loose(flow, edge))
            cost -= flow->edge[edge];
    fit->sides[CALLEE].target[component] = pa_positive_part(cost);
    fit->open_cost[component] = known ? NAN : cost - loose;
}

static double calls_or_one(const pa_flow *flow, uint32_t edge) {
    double calls = pa_flow_edge(flow, edge).calls.all;
    return isnan(calls) ? 1 : pa_positive_part(calls);
}

static bool make_first_split(fitting *fit, uint32_t component) {
    pa_flow *flow = fit->flow;
    double unshared = fit->sides[CALLEE].target[component];
    double entry_calls = 0;
    bool uncounted = false;
    PA_EACH (member, flow->components.members, component) {
        entry_calls += pa_positive_part(flow->entry_calls[member]);
        uncounted |= isnan(flow->entry_calls[member]);
    }
    double calls = entry_calls;
    bool any_loose = false;
    PA_EACH (edge, flow->entering_component, component) {
        any_loose |= is_loose(flow, edge);
        if (isnan(pa_flow_edge(flow, edge).cost.cumulative))
            calls += calls_or_one(flow, edge);
        else if (is_loose(flow, edge))
            unshared -= flow->edge[edge];
    }
    unshared = pa_positive_part(unshared);
    double entry = unshared;
    PA_EACH (edge, flow->entering_component, component) {
        if (isnan(pa_flow_edge(flow, edge).cost.cumulative)) {
            flow->edge[edge] = unshared * pa_ratio(calls_or_one(flow, edge), calls, 0);
            entry -= flow->edge[edge];
        }
        uint32_t from = flow->graph.arcs[edge].from;
        loose_edge split = {edge, {from, flow->components.of[from], component}, flow->edge[edge]};
        if (is_loose(flow, edge) && !pa_array_push(&fit->loose, split))
            return false;
    }
    uint32_t outside = flow->graph.node_count;
    return !any_loose || !(entry_calls > 0 || uncounted) ||
           pa_array_push(
               &fit->loose,
               (loose_edge){PA_NONE, {outside, outside, component}, pa_positive_part(entry)});
}

/* Gives whether anything moved by more than rounding. */
static bool scale_to(fitting *fit, int end) {
    side *scaled = &fit->sides[end];
    loose_edge *loose = fit->loose.items;
    for (size_t i = 0; i < fit->loose.count; i++)
        scaled->held[loose[i].ends[end]] = 0;
    for (size_t i = 0; i < fit->loose.count; i++)
        scaled->held[loose[i].ends[end]] += loose[i].cost;
    bool moved = false;
    for (size_t i = 0; i < fit->loose.count; i++) {
        uint32_t at = loose[i].ends[end];
        if (end == CALLEE && !isnan(fit->open_cost[at]))
            scaled->target[at] = pa_positive_part(fit->open_cost[at] + fit->sides[CALLER].held[at]);
        double factor = pa_ratio(scaled->target[at], scaled->held[at], 1);
        if (isnan(factor) || (end == CALLING_FUNCTION && factor > 1))
            continue;
        loose[i].cost *= factor;
        moved |= fabs(factor - 1) > PA_ROUNDING / 1024;
    }
    return moved;
}

static bool fit_loose_edges(fitting *fit) {
    pa_flow *flow = fit->flow;
    fit->sides[CALLER].target[flow->graph.node_count] = NAN;
    fit->sides[CALLING_FUNCTION].target[flow->graph.node_count] = NAN;
    for (uint32_t component = 0; component < flow->components.count; component++) {
        set_targets(fit, component);
        if (!make_first_split(fit, component))
            return false;
    }
    bool moved = true;
    for (size_t round = 0;
         moved && round < MOST_ROUNDS && round * fit->loose.count < MOST_EDGE_VISITS; round++) {
        moved = false;
        for (int end = 0; end < SIDE_COUNT; end++)
            moved |= scale_to(fit, end);
    }
    for (size_t i = 0; i < fit->loose.count; i++)
        if (fit->loose.items[i].edge != PA_NONE)
            flow->edge[fit->loose.items[i].edge] = fit->loose.items[i].cost;
    return true;
}

bool pa_flow_fit_edges(pa_flow *flow) {
    uint32_t edge = 0;
    while (edge < flow->graph.arc_count && !is_loose(flow, edge))
        edge++;
    if (edge == flow->graph.arc_count)
        return true;
    pa_arena arena = {0};
    fitting fit = {.flow = flow};
    size_t slots = (size_t)flow->graph.node_count + 1;
    fit.open_cost = pa_arena_array(&arena, double, slots);
    for (int end = 0; end < SIDE_COUNT; end++)
        fit.sides[end] =
            (side){pa_arena_array(&arena, double, slots), pa_arena_array(&arena, double, slots)};
    bool ok = !arena.failed && fit_loose_edges(&fit);
    pa_array_free(&fit.loose);
    pa_arena_free(&arena);
    return ok;
}
