#include "graph/filter_totals.h"

#include "base/number.h"

static bool differs(double left, double recorded) {
    return !isnan(left) && !pa_nearly_equal(left, recorded);
}

static pa_figures mark_changes(pa_figures left, pa_figures recorded) {
    left.flags |= recorded.flags;
    if (differs(left.cost.self, recorded.cost.self))
        left.flags |= PA_ESTIMATED_SELF;
    if (differs(left.cost.cumulative, recorded.cost.cumulative))
        left.flags |= PA_ESTIMATED_CUMULATIVE;
    if (differs(left.calls.all, recorded.calls.all))
        left.flags |= PA_ESTIMATED_CALLS;
    return left;
}

static void add(const pa_filtering *job, pa_ledger *ledger, uint32_t row, pa_figures figures) {
    if (!job->gives_calls) {
        figures.calls = (pa_calls){0, 0};
        figures.flags &= (uint8_t)~PA_ESTIMATED_CALLS;
    }
    pa_ledger_add(ledger, job->flow->metric, row, figures);
}

void pa_filtering_keep_function(const pa_filtering *job, uint32_t function, pa_figures left) {
    pa_figures recorded = pa_flow_function(job->flow, function);
    if (recorded.flags & PA_PRESENT)
        add(job, &job->result->functions, function, mark_changes(left, recorded));
}

bool pa_filtering_add_edge(const pa_filtering *job, pa_arc arc, pa_figures figures) {
    uint32_t row = pa_totals_edge(job->result, arc);
    if (row != PA_NONE)
        add(job, &job->result->edges, row, figures);
    return row != PA_NONE;
}

bool pa_filtering_keep_edge(const pa_filtering *job, uint32_t edge, pa_figures left) {
    return pa_filtering_add_edge(job, job->flow->graph.arcs[edge],
                                 mark_changes(left, pa_flow_edge(job->flow, edge)));
}

bool pa_filter_totals(pa_totals *result, const pa_totals *totals, uint32_t leading_metric,
                      pa_filter filter, const bool *matched) {
    *result = (pa_totals){0};
    size_t metric_count = totals->functions.costs.count;
    bool ok = pa_totals_fit(result, metric_count, totals->functions.flags.count);
    for (uint32_t metric = 0; ok && metric < metric_count; metric++) {
        pa_flow flow;
        pa_filtering job = {&flow, matched, result, metric == leading_metric};
        ok = pa_flow_init(&flow, totals, metric) &&
             (filter == PA_FILTER_HIDE ? pa_hide_totals(&job) : pa_focus_totals(&job, filter));
        pa_flow_free(&flow);
    }
    return ok;
}
