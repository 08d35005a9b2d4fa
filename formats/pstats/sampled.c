/* The 3.15 sampler writes an entry for each line that was running. Its counts are samples, those on
 * top of the stack and those anywhere on it, and so are its edges. */
#include "base/number.h"
#include "model/merge.h"
#include "pstats/dump.h"

static double seconds_per_sample(const pa_ledger *lines) {
    double seconds = 0;
    double samples = 0;
    for (uint32_t id = 0; id < lines->flags.count; id++) {
        pa_figures line = pa_ledger_row(lines, 0, id);
        seconds += pa_positive_part(line.cost.cumulative);
        samples += pa_positive_part(line.calls.all);
    }
    return pa_ratio(seconds, samples, NAN);
}

static void time_edges(pa_totals *totals) {
    double interval = seconds_per_sample(&totals->functions);
    for (size_t edge = 0; edge < totals->arcs.count; edge++)
        totals->edges.costs.items[0].items[edge] =
            (pa_cost){NAN, totals->edges.calls.items[edge].all * interval};
}

static bool keep_lines(pa_profile *profile) {
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        pa_source_line line = {.function = id, .line = profile->functions.items[id].line};
        uint32_t row = pa_line_costs_row(&profile->lines, line, 1);
        if (row == PA_NONE)
            return false;
        pa_figures figures = {pa_ledger_row(&profile->totals.functions, 0, id).cost, {NAN, NAN}, 0};
        pa_ledger_add(&profile->lines.ledger, 0, row, figures);
    }
    return true;
}

static bool forget_line(void *context, pa_function *function) {
    (void)context;
    function->line = 0;
    return true;
}

bool pa_pstats_interpret_samples(pa_reading *reading) {
    time_edges(&reading->profile->totals);
    pa_profile *functions =
        keep_lines(reading->profile) ? pa_profile_copy(reading->profile, forget_line, NULL) : NULL;
    if (!functions)
        return false;
    pa_profile_free(reading->profile);
    reading->profile = functions;

    /* Two lines of a recursive function can be in one sample, and an edge counts every level. */
    return pa_totals_remove_overlap(&functions->totals, NULL);
}
