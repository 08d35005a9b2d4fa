#include "model/totals.h"

#include <math.h>

bool pa_ledger_fit(pa_ledger *ledger, size_t metric_count, size_t row_count) {
    if (!pa_array_extend_to(&ledger->costs, metric_count) ||
        !pa_array_extend_to(&ledger->calls, row_count) ||
        !pa_array_extend_to(&ledger->flags, row_count))
        return false;
    for (size_t metric = 0; metric < ledger->costs.count; metric++)
        if (!pa_array_extend_to(&ledger->costs.items[metric], ledger->flags.count))
            return false;
    return true;
}

static bool append_row(pa_ledger *ledger) {
    for (size_t metric = 0; metric < ledger->costs.count; metric++)
        if (!pa_array_push(&ledger->costs.items[metric], (pa_cost){0, 0}))
            return false;
    return pa_array_push(&ledger->calls, (pa_calls){0, 0}) && pa_array_push(&ledger->flags, 0);
}

void pa_ledger_truncate(pa_ledger *ledger, size_t most) {
    for (size_t metric = 0; metric < ledger->costs.count; metric++)
        pa_array_truncate(&ledger->costs.items[metric], most);
    pa_array_truncate(&ledger->calls, most);
    pa_array_truncate(&ledger->flags, most);
}

void pa_ledger_free(pa_ledger *ledger) {
    for (size_t metric = 0; metric < ledger->costs.count; metric++)
        pa_array_free(&ledger->costs.items[metric]);
    pa_array_free(&ledger->costs);
    pa_array_free(&ledger->calls);
    pa_array_free(&ledger->flags);
}

bool pa_totals_fit(pa_totals *totals, size_t metric_count, size_t function_count) {
    return pa_ledger_fit(&totals->functions, metric_count, function_count) &&
           pa_ledger_fit(&totals->edges, metric_count, 0);
}

uint32_t pa_totals_append_edge(pa_totals *totals, pa_arc arc) {
    if (!append_row(&totals->edges) || !pa_array_push(&totals->arcs, arc))
        return PA_NONE;
    return (uint32_t)totals->arcs.count - 1;
}

uint32_t pa_totals_edge(pa_totals *totals, pa_arc arc) {
    const pa_arc *arcs = totals->arcs.items;
    for (uint32_t edge = totals->arc_index.count; edge < totals->arcs.count; edge++)
        if (!pa_index_add(&totals->arc_index, pa_hash_pair(arcs[edge].from, arcs[edge].to), edge))
            return PA_NONE;
    pa_probe probe = pa_index_probe(&totals->arc_index, pa_hash_pair(arc.from, arc.to));
    for (uint32_t edge; (edge = pa_probe_next(&probe)) != PA_NONE;)
        if (arcs[edge].from == arc.from && arcs[edge].to == arc.to)
            return edge;
    return pa_totals_append_edge(totals, arc);
}

static void forget_calls(pa_ledger *ledger) {
    for (size_t row = 0; row < ledger->calls.count; row++)
        ledger->calls.items[row] = (pa_calls){NAN, NAN};
}

void pa_totals_forget_calls(pa_totals *totals) {
    forget_calls(&totals->functions);
    forget_calls(&totals->edges);
}

void pa_totals_forget_edges(pa_totals *totals) {
    pa_ledger_truncate(&totals->edges, 0);
    totals->arcs.count = 0;
    pa_index_free(&totals->arc_index);
}

void pa_ledger_add_row(pa_ledger *into, uint32_t into_row, const pa_ledger *from, uint32_t from_row,
                       const uint32_t *metric_map) {
    for (uint32_t metric = 0; metric < from->costs.count; metric++) {
        pa_figures figures = pa_ledger_row(from, metric, from_row);
        if (metric > 0)
            figures.calls = (pa_calls){0, 0};
        pa_ledger_add(into, metric_map[metric], into_row, figures);
    }
}

bool pa_totals_add_all(pa_totals *into, const pa_totals *from, const uint32_t *function_map,
                       const uint32_t *metric_map) {
    for (uint32_t function = 0; function < from->functions.flags.count; function++)
        if (from->functions.flags.items[function] & PA_PRESENT)
            pa_ledger_add_row(&into->functions, function_map[function], &from->functions, function,
                              metric_map);
    for (uint32_t edge = 0; edge < from->arcs.count; edge++) {
        pa_arc arc = from->arcs.items[edge];
        uint32_t row = pa_totals_edge(into, (pa_arc){function_map[arc.from], function_map[arc.to]});
        if (row == PA_NONE)
            return false;
        pa_ledger_add_row(&into->edges, row, &from->edges, edge, metric_map);
    }
    return true;
}

double pa_ledger_sum(const pa_ledger *ledger, uint32_t metric) {
    double sum = 0;
    for (uint32_t row = 0; row < ledger->flags.count; row++) {
        pa_figures figures = pa_ledger_row(ledger, metric, row);
        if ((figures.flags & PA_PRESENT) && !isnan(figures.cost.self))
            sum += figures.cost.self;
    }
    return sum;
}

void pa_totals_free(pa_totals *totals) {
    pa_ledger_free(&totals->functions);
    pa_ledger_free(&totals->edges);
    pa_array_free(&totals->arcs);
    pa_index_free(&totals->arc_index);
}
