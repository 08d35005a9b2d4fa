#include "compare/matched.h"

#include <math.h>

#include "base/number.h"

static bool order_runs(pa_matched *matched) {
    const pa_comparison *comparison = matched->comparison;
    matched->runs = pa_arena_array(&matched->arena, const pa_kept_run *, comparison->runs.count);
    for (unsigned side = PA_BASE; matched->runs && side <= PA_HEAD; side++) {
        uint32_t first = matched->run_count;
        for (size_t i = 0; i < comparison->runs.count; i++)
            if (comparison->runs.items[i].side == side)
                matched->runs[matched->run_count++] = &comparison->runs.items[i];
        matched->sides[side] = (pa_run_range){first, matched->run_count - first};
    }
    return matched->runs != NULL;
}

static double *new_figures(pa_matched *matched, size_t rows) {
    return pa_arena_alloc(&matched->arena, rows + 1, matched->run_count * sizeof(double));
}

/* A profile that counts calls may still not know how often its root ran. */
static double entries_of(const pa_run_measure *measure) {
    return measure->primitive_calls > 0 ? measure->primitive_calls : fmax(1, measure->calls);
}

/* `last_run` holds, by item, the last run that had it, plus one. */
static void add_measures(pa_matched *matched, uint32_t index, uint32_t *last_run) {
    const pa_kept_run *run = matched->runs[index];
    size_t counted = 0;
    for (size_t i = 0; i < run->about.item_count; i++) {
        const pa_run_measure *measure = &run->measures[i];
        uint32_t id = pa_item_at(matched, run, i);
        pa_item *item = &matched->items[id];
        size_t cell = (size_t)id * matched->run_count + index;
        item->spelling = &matched->comparison->spellings.items[measure->spelling];
        bool is_sum = last_run[id] == index + 1;
        item->runs_in[run->side] += !is_sum;
        last_run[id] = index + 1;
        matched->self[cell] += measure->self;
        matched->cumulative[cell] += measure->cumulative;
        matched->calls[cell] += measure->calls;
        matched->primitive_calls[cell] += entries_of(measure);
        /* Namesakes that are summed may have called each other. */
        bool overlaps = is_sum && matched->cumulative[cell] > run->about.total;
        matched->cumulative[cell] = overlaps ? run->about.total : matched->cumulative[cell];
        item->estimated |= measure->estimated || overlaps;
        counted += isnan(measure->calls) ? 0 : 1;
    }
    matched->counted &= 2 * counted >= run->about.item_count;
    size_t top = (size_t)pa_top_level(matched) * matched->run_count + index;
    matched->cumulative[top] = run->about.total;
    matched->calls[top] = matched->primitive_calls[top] = 1;
}

static bool add_items(pa_matched *matched) {
    size_t count = matched->item_count;
    matched->items = pa_arena_array(&matched->arena, pa_item, count + 1);
    matched->self = new_figures(matched, count);
    matched->cumulative = new_figures(matched, count);
    matched->calls = new_figures(matched, count);
    matched->primitive_calls = new_figures(matched, count);
    uint32_t *last_run = pa_arena_array(&matched->arena, uint32_t, count);
    if (matched->arena.failed)
        return false;
    matched->counted = true;
    for (uint32_t index = 0; index < matched->run_count; index++)
        add_measures(matched, index, last_run);
    matched->items[count].runs_in[PA_BASE] = matched->sides[PA_BASE].count;
    matched->items[count].runs_in[PA_HEAD] = matched->sides[PA_HEAD].count;
    return true;
}

typedef struct edging {
    pa_matched *matched;
    pa_index index;
    PA_ARRAY(double) costs, calls;
    uint32_t likely;     /* the next edge, since runs mostly list theirs in one order */
    uint32_t *called_in; /* by item: the last run in which it had a caller, plus one */
} edging;

static bool is_edge(const pa_matched *matched, uint32_t id, pa_arc arc) {
    return id < matched->arcs.count && matched->arcs.items[id].from == arc.from &&
           matched->arcs.items[id].to == arc.to;
}

/* PA_NONE on failure. */
static uint32_t find_edge(edging *e, pa_arc arc) {
    pa_matched *matched = e->matched;
    uint32_t hash = pa_hash_pair(arc.from, arc.to);
    pa_probe probe = pa_index_probe(&e->index, hash);
    uint32_t id;
    while ((id = pa_probe_next(&probe)) != PA_NONE)
        if (is_edge(matched, id, arc))
            return id;
    id = (uint32_t)matched->arcs.count;
    size_t cells = ((size_t)id + 1) * matched->run_count;
    bool ok = pa_array_push(&matched->arcs, arc) && pa_index_add(&e->index, hash, id) &&
              pa_array_extend_to(&e->costs, cells) && pa_array_extend_to(&e->calls, cells);
    return ok ? id : PA_NONE;
}

static bool add_edge(edging *e, uint32_t run, pa_arc arc, double cost, double calls) {
    pa_matched *matched = e->matched;
    uint32_t id = is_edge(matched, e->likely, arc) ? e->likely : find_edge(e, arc);
    if (id == PA_NONE)
        return false;
    e->likely = id + 1;
    pa_by_run(matched, e->costs.items, id)[run] += pa_positive_part(cost);
    pa_by_run(matched, e->calls.items, id)[run] += pa_positive_part(calls);
    return true;
}

static bool add_edges_of(edging *e, uint32_t index) {
    const pa_matched *matched = e->matched;
    const pa_kept_run *run = matched->runs[index];
    for (size_t i = 0; i < run->about.edge_count; i++) {
        pa_run_edge edge = run->about.edges[i];
        pa_arc arc = {pa_item_at(matched, run, edge.caller), pa_item_at(matched, run, edge.callee)};
        if (isnan(edge.cumulative)) {
            const pa_run_measure *callee = &run->measures[edge.callee];
            edge.cumulative = callee->cumulative * pa_ratio(edge.calls, callee->calls, 0);
        }
        if (arc.from != arc.to)
            e->called_in[arc.to] = index + 1;
        if (!add_edge(e, index, arc, edge.cumulative, edge.calls))
            return false;
    }
    for (size_t i = 0; i < run->about.item_count; i++) {
        const pa_run_measure *root = &run->measures[i];
        pa_arc arc = {pa_top_level(matched), pa_item_at(matched, run, i)};
        /* Without edges, cumulative costs overlap in ways that nothing records. */
        double cost = run->about.edge_count ? root->cumulative : root->self;
        if (e->called_in[arc.to] != index + 1 && !add_edge(e, index, arc, cost, entries_of(root)))
            return false;
    }
    return true;
}

static bool add_edges(pa_matched *matched) {
    edging e = {.matched = matched,
                .called_in = pa_arena_array(&matched->arena, uint32_t, matched->item_count)};
    bool ok = e.called_in != NULL;
    for (uint32_t index = 0; ok && index < matched->run_count; index++)
        ok = add_edges_of(&e, index);
    pa_index_free(&e.index);
    matched->edge_costs = e.costs.items;
    matched->edge_calls = e.calls.items;
    return ok && pa_digraph_init(&matched->graph, (size_t)matched->item_count + 1,
                                 matched->arcs.items, matched->arcs.count, &matched->arena);
}

bool pa_match_runs(pa_matched *matched, const pa_comparison *comparison) {
    *matched = (pa_matched){.comparison = comparison};
    const uint32_t *same_place = order_runs(matched) ? pa_match_places(matched) : NULL;
    return same_place && pa_match_namesakes(matched, same_place) && add_items(matched) &&
           add_edges(matched);
}

void pa_matched_free(pa_matched *matched) {
    pa_array_free(&matched->arcs);
    free(matched->edge_costs);
    free(matched->edge_calls);
    pa_arena_free(&matched->arena);
}
