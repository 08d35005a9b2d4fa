#include "compare/blame.h"

#include <math.h>

enum {
    MOST_STEPS = 32 /* through code that takes no blame */
};

static pa_arc arc_of(const pa_gate *gate, uint32_t edge) {
    return gate->matched->arcs.items[edge];
}

uint32_t pa_edge_before_rename(const pa_gate *gate, uint32_t edge) {
    const pa_matched *matched = gate->matched;
    double cost = pa_gate_is_new(gate, arc_of(gate, edge).to) ? pa_gate_edge_growth(gate, edge) : 0;
    if (cost < gate->options.least_share)
        return PA_NONE;
    double calls = pa_mean(pa_by_run(matched, matched->edge_calls, edge), gate->new_runs);
    PA_EACH (other, matched->graph.leaving, arc_of(gate, edge).from)
        if (!matched->items[arc_of(gate, other).to].runs_in[gate->new_side] &&
            calls == pa_mean(pa_by_run(matched, matched->edge_calls, other), gate->old_runs) &&
            fabs(cost + pa_gate_edge_growth(gate, other)) < cost / 3)
            return other;
    return PA_NONE;
}

static double added_by(const pa_gate *gate, uint32_t edge) {
    if (gate->edges[edge].trend != PA_UP)
        return 0;
    uint32_t old_edge = pa_edge_before_rename(gate, edge);
    if (old_edge != PA_NONE)
        return fmax(0, pa_gate_edge_growth(gate, edge) + pa_gate_edge_growth(gate, old_edge));
    pa_arc arc = arc_of(gate, edge);
    const pa_matched *matched = gate->matched;
    const double *costs = arc.from == arc.to ? pa_by_run(matched, matched->self, arc.from)
                                             : pa_by_run(matched, matched->edge_costs, edge);
    return gate->edges[edge].added_part * pa_gate_share(gate, costs, gate->new_runs);
}

static bool is_among(uint32_t item, const uint32_t *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (items[i] == item)
            return true;
    return false;
}

/* Of a built-in's callers, the one in whose text this anonymous function stands, or PA_NONE. */
static uint32_t enclosing_caller(const pa_gate *gate, uint32_t callee, const pa_spelling *inner) {
    uint32_t found = PA_NONE;
    uint32_t found_line = 0;
    PA_EACH (edge, gate->matched->graph.entering, callee) {
        uint32_t caller = arc_of(gate, edge).from;
        const pa_spelling *outer = gate->matched->items[caller].spelling;
        if (outer && outer != inner && outer->file == inner->file && outer->line <= inner->line &&
            outer->line > found_line)
            found = caller, found_line = outer->line;
    }
    return found;
}

static uint32_t caller_that_grew(const pa_gate *gate, const uint32_t *path, size_t length) {
    uint32_t found = PA_NONE;
    double most = -INFINITY;
    PA_EACH (edge, gate->matched->graph.entering, path[length - 1]) {
        double growth = pa_gate_edge_growth(gate, edge);
        if (growth > most && !is_among(arc_of(gate, edge).from, path, length))
            found = arc_of(gate, edge).from, most = growth;
    }
    return found;
}

/* The nearest function above `item` that has a name and that the user can edit. PA_NONE if the way
 * up leads into a test harness. */
static uint32_t owner_of(const pa_gate *gate, uint32_t item) {
    uint32_t path[MOST_STEPS] = {item};
    for (size_t length = 1; length < MOST_STEPS; length++) {
        uint32_t at = path[length - 1];
        if (gate->traits[at] & PA_IS_HARNESS)
            return PA_NONE;
        if (!(gate->traits[at] & (PA_IS_SYSTEM | PA_IS_ANONYMOUS)))
            return at;
        uint32_t next = PA_NONE;
        if (length > 1 && gate->traits[path[length - 2]] == PA_IS_ANONYMOUS)
            next = enclosing_caller(gate, at, gate->matched->items[path[length - 2]].spelling);
        if (next == PA_NONE)
            next = caller_that_grew(gate, path, length);
        if (next == PA_NONE || next == pa_top_level(gate->matched))
            break;
        path[length] = next;
    }
    return item;
}

/* The edge of most extra calls' cost, if they make up half of the growth. */
static uint32_t edge_to_blame(const pa_gate *gate, const pa_unit *unit) {
    uint32_t found = PA_NONE;
    double most = 0;
    double sum = 0;
    PA_EACH (edge, gate->matched->graph.leaving, unit->item) {
        double added = added_by(gate, edge);
        sum += added;
        if (added > most)
            found = edge, most = added;
    }
    return sum >= unit->growth / 2 ? found : PA_NONE;
}

/* A loop of calls is often written as a comprehension, or inside sum() or map(). Gives the edge to
 * the named function at the end of those, if that holds half of what `first` added. */
static uint32_t look_through(const pa_gate *gate, uint32_t first) {
    double least = added_by(gate, first) / 2;
    uint32_t edge = first;
    for (size_t step = 0; step < MOST_STEPS; step++) {
        uint32_t at = arc_of(gate, edge).to;
        if (!(gate->traits[at] & (PA_IS_SYSTEM | PA_IS_ANONYMOUS)))
            return edge;
        uint32_t next = PA_NONE;
        double most = least;
        PA_EACH (below, gate->matched->graph.leaving, at) {
            double growth = pa_gate_edge_growth(gate, below);
            if (growth > most && arc_of(gate, below).to != at)
                next = below, most = growth;
        }
        if (next == PA_NONE)
            break;
        if (gate->traits[at] == PA_IS_ANONYMOUS && gate->traits[arc_of(gate, first).to])
            first = gate->traits[arc_of(gate, next).to] & PA_IS_ANONYMOUS ? first : next;
        edge = next;
    }
    return first;
}

/* From the edge's own caller and from the function that is blamed, which may be the same. */
static void count_calls(const pa_gate *gate, pa_blame *blame, uint32_t edge, uint32_t caller) {
    const pa_matched *matched = gate->matched;
    if (!matched->counted)
        return;
    blame->calls_before = blame->calls_after = 0;
    PA_EACH (each, matched->graph.entering, arc_of(gate, edge).to) {
        if (each != edge && arc_of(gate, each).from != caller)
            continue;
        const double *calls = pa_by_run(matched, matched->edge_calls, each);
        blame->calls_before += round(pa_median(calls, gate->old_runs, gate->scratch[1]));
        blame->calls_after += round(pa_median(calls, gate->new_runs, gate->scratch[1]));
    }
}

/* Memory is looked for where it is allocated: in the user's innermost code on the path that grew.
 */
static pa_blame blame_allocation(const pa_gate *gate, const pa_unit *unit, uint32_t edge) {
    uint32_t found = unit->item;
    for (size_t step = 0; edge != PA_NONE && step < MOST_STEPS; step++) {
        uint32_t at = arc_of(gate, edge).to;
        bool is_own = !(gate->traits[at] & (PA_IS_SYSTEM | PA_IS_PACKAGE));
        found = is_own || found == pa_top_level(gate->matched) ? at : found;
        edge = PA_NONE;
        double most = unit->growth / 2;
        PA_EACH (below, gate->matched->graph.leaving, at)
            if (arc_of(gate, below).to != at && pa_gate_edge_growth(gate, below) > most)
                edge = below, most = pa_gate_edge_growth(gate, below);
    }
    return (pa_blame){pa_gate_is_new(gate, found) ? PA_FOUND_NEW_FUNCTION : PA_FOUND_COSTLIER,
                      found,
                      PA_NONE,
                      NAN,
                      NAN,
                      1};
}

/* With PA_NONE for the edge, the unit's self cost is what grew. */
static pa_blame blame_through(const pa_gate *gate, const pa_unit *unit, uint32_t edge) {
    if (edge != PA_NONE && !gate->matched->counted &&
        strcmp(gate->matched->runs[0]->about.unit, "bytes") == 0)
        return blame_allocation(gate, unit, edge);
    bool is_top = unit->item == pa_top_level(gate->matched);
    bool is_system = gate->traits[unit->item] & PA_IS_SYSTEM;
    uint32_t direct = edge == PA_NONE ? PA_NONE : arc_of(gate, edge).to;
    bool calls_back = is_system && direct != PA_NONE && gate->traits[direct] == PA_IS_ANONYMOUS;
    uint32_t owner = is_top ? PA_NONE : owner_of(gate, calls_back ? direct : unit->item);
    pa_blame blame = {
        PA_FOUND_COSTLIER, owner, owner == unit->item ? PA_NONE : unit->item, NAN, NAN, 1};
    if (edge == PA_NONE || (owner == PA_NONE && !is_top))
        return blame;
    edge = look_through(gate, edge);
    uint32_t callee = arc_of(gate, edge).to;
    bool is_own = !(gate->traits[callee] & (PA_IS_SYSTEM | PA_IS_PACKAGE | PA_IS_ANONYMOUS));
    if (pa_gate_is_new(gate, callee) && (is_own || is_top))
        blame = (pa_blame){PA_FOUND_NEW_FUNCTION, callee, owner, NAN, NAN, 1};
    else if (is_top)
        blame = (pa_blame){PA_FOUND_MORE_CALLS, callee, PA_NONE, NAN, NAN, 1};
    else if (gate->traits[callee] & PA_IS_ANONYMOUS)
        return (pa_blame){PA_FOUND_COSTLIER, owner, callee, NAN, NAN, 1};
    else if (!is_system || calls_back)
        blame = (pa_blame){PA_FOUND_MORE_CALLS, owner, callee, NAN, NAN, 1};
    else
        return blame;
    count_calls(gate, &blame, edge, owner);
    return blame;
}

pa_blames pa_blame_unit(const pa_gate *gate, const pa_unit *unit) {
    uint32_t first = edge_to_blame(gate, unit);
    pa_blames blames = {{blame_through(gate, unit, first)}, 1};
    double all = 0;
    PA_EACH (edge, gate->matched->graph.leaving, unit->item)
        all += added_by(gate, edge);
    PA_EACH (edge, gate->matched->graph.leaving, unit->item) {
        double part = first == PA_NONE || edge == first ? 0 : added_by(gate, edge) / all;
        if (part * unit->growth < gate->options.least_share || blames.count == PA_MOST_BLAMES)
            continue;
        pa_blame blame = blame_through(gate, unit, edge);
        if (blame.item == blames.items[0].item)
            continue;
        blame.part = part;
        blames.items[0].part -= part;
        blames.items[blames.count++] = blame;
    }
    return blames;
}

static bool only_added_calls(const pa_gate *gate, const pa_unit *unit) {
    double lost = 0;
    PA_EACH (edge, gate->matched->graph.leaving, unit->item)
        if (gate->edges[edge].trend == PA_DOWN)
            lost -= pa_gate_edge_growth(gate, edge);
    return lost < unit->growth / 4 && edge_to_blame(gate, unit) != PA_NONE;
}

const pa_unit *pa_trace_growth(const pa_gate *gate, const pa_unit *unit) {
    const pa_matched *matched = gate->matched;
    if (!unit->is_edited || only_added_calls(gate, unit))
        return unit;
    uint32_t *queue = calloc(matched->graph.node_count, sizeof *queue);
    bool *seen = calloc(matched->graph.node_count, sizeof *seen);
    const pa_unit *found = queue && seen ? unit : NULL;
    double most = unit->growth / 2;
    size_t count = 0;
    if (found)
        seen[queue[count++] = unit->item] = true;
    for (size_t at = 0; at < count; at++) {
        PA_EACH (edge, matched->graph.leaving, queue[at]) {
            uint32_t callee = arc_of(gate, edge).to;
            if (seen[callee] || (at == 0 && gate->edges[edge].trend == PA_STEADY))
                continue;
            seen[queue[count++] = callee] = true;
            uint32_t id = gate->unit_of[callee];
            const pa_unit *below = id == PA_NONE ? NULL : &gate->units.items[id];
            if (below && below->grew_itself && below->call_ratio <= 1 &&
                below->after - below->before > most)
                found = below, most = below->after - below->before;
        }
    }
    free(queue);
    free(seen);
    return found;
}
