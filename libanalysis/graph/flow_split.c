/* Taking a root out of the cycle that it lies in.
 *
 * `python -m cProfile` runs the script through `exec`, and so does every import, which puts the
 * script in one cycle with all the modules. But the dump says more: a single call leads from `exec`
 * to the script and holds all the cost. So that call is the outermost `exec`'s only one, and the
 * outermost `exec` can be a function of its own. */
#include "base/number.h"
#include "graph/flow.h"

/* The edge of a root's only call, or PA_NONE. */
static uint32_t find_sole_call(const pa_totals *totals, uint32_t metric, double *unexplained) {
    for (uint32_t edge = 0; edge < totals->arcs.count; edge++)
        unexplained[totals->arcs.items[edge].to] -= totals->edges.calls.items[edge].all;
    uint32_t best = PA_NONE;
    double best_cost = 0;
    for (uint32_t edge = 0; edge < totals->arcs.count; edge++) {
        pa_arc arc = totals->arcs.items[edge];
        if (totals->edges.calls.items[edge].all != 1 || arc.from == arc.to)
            continue;
        pa_figures root = pa_ledger_row(&totals->functions, metric, arc.from);
        double cost = pa_ledger_row(&totals->edges, metric, edge).cost.cumulative;
        bool re_entered = root.calls.all > 1 && root.calls.primitive == 1 &&
                          root.calls.all + unexplained[arc.from] == 1;
        if (re_entered && totals->functions.calls.items[arc.to].all == 1 && cost > best_cost &&
            cost <= root.cost.cumulative && root.cost.cumulative - cost <= root.cost.self) {
            best = edge;
            best_cost = cost;
        }
    }
    return best;
}

static bool split(pa_flow *flow, const pa_totals *totals, uint32_t metric, uint32_t sole_call) {
    pa_totals *copy = &flow->split;
    uint32_t outer = (uint32_t)totals->functions.flags.count;
    uint32_t inner = totals->arcs.items[sole_call].from;
    if (!pa_totals_fit(copy, (size_t)metric + 1, (size_t)outer + 1))
        return false;
    double entering = 0;
    for (uint32_t edge = 0; edge < totals->arcs.count; edge++) {
        pa_arc arc = totals->arcs.items[edge];
        pa_figures figures = pa_ledger_row(&totals->edges, metric, edge);
        if (pa_totals_append_edge(copy, edge == sole_call ? (pa_arc){outer, arc.to} : arc) ==
            PA_NONE)
            return false;
        pa_ledger_add(&copy->edges, metric, edge, figures);
        entering += arc.to == inner ? figures.cost.cumulative : 0;
    }
    for (uint32_t function = 0; function < outer; function++)
        if (totals->functions.flags.items[function] & PA_PRESENT)
            pa_ledger_add(&copy->functions, metric, function,
                          pa_ledger_row(&totals->functions, metric, function));
    pa_figures whole = pa_ledger_row(&totals->functions, metric, inner);
    double below = pa_ledger_row(&totals->edges, metric, sole_call).cost.cumulative;
    pa_figures outermost = {
        {whole.cost.cumulative - below, whole.cost.cumulative}, {1, 1}, whole.flags};
    pa_ledger_add(&copy->functions, metric, outer, outermost);
    copy->functions.costs.items[metric].items[inner] =
        (pa_cost){whole.cost.self - outermost.cost.self, fmin(below, entering)};
    copy->functions.calls.items[inner].all--;
    flow->outer_root = outer;
    flow->inner_root = inner;
    return true;
}

bool pa_flow_init_split(pa_flow *flow, const pa_totals *totals, uint32_t metric) {
    pa_flow parts = {0};
    double *unexplained = calloc(totals->functions.flags.count + 1, sizeof *unexplained);
    uint32_t sole_call = unexplained ? find_sole_call(totals, metric, unexplained) : PA_NONE;
    bool ok = unexplained && (sole_call == PA_NONE || split(&parts, totals, metric, sole_call));
    free(unexplained);
    *flow = parts;
    if (!ok)
        return false;
    if (sole_call == PA_NONE)
        return pa_flow_init(flow, totals, metric);
    ok = pa_flow_init(flow, &parts.split, metric);
    flow->split = parts.split;
    flow->totals = &flow->split;
    flow->outer_root = parts.outer_root;
    flow->inner_root = parts.inner_root;
    return ok;
}
