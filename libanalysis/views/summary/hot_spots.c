#include "base/number.h"
#include "model/derive.h"
#include "views/summary/summary.h"

/* A long path keeps its two ends. */
enum {
    FIRST_STEPS = 2,
    LAST_STEPS = 4
};

/* The path goes on while the costliest callee holds this much of its caller. */
#define LEAST_STEP_SHARE (1.0 / 3)

/* Siblings come costliest first, so the path is the tree's leading rows. */
static size_t path_length(const pa_table *tree, size_t cost) {
    size_t length = 0;
    for (const pa_row *row; (row = pa_table_row(tree, length)); length++) {
        double least = length ? LEAST_STEP_SHARE * pa_table_number(tree, length - 1, cost) : 0;
        if (row->depth != length || row->kind != PA_ROW_FUNCTION ||
            !(pa_table_number(tree, length, cost) > least))
            break;
    }
    return length;
}

static bool add_path(pa_summary *summary, const pa_table *tree) {
    size_t cost = pa_table_find_column(tree, "cumulative");
    size_t length = path_length(tree, cost);
    pa_buffer steps = {0};
    bool ok = true;
    for (size_t row = 0; ok && row < length; row++) {
        const char *name = pa_function_at(tree, row)->name;
        if (row < FIRST_STEPS || row + LAST_STEPS >= length)
            ok = pa_buffer_printf(&steps, "%s%s", row ? " → " : "", pa_summary_name(name).text);
        else if (row == FIRST_STEPS)
            ok = pa_buffer_printf(&steps, " → …");
    }
    pa_finding finding = {.topic = "path",
                          .value = pa_table_number(tree, length - 1, cost),
                          .estimated = pa_table_is_estimate(tree, length - 1, cost),
                          .options = "--view tree"};
    ok =
        ok && (length < 2 || pa_summary_add(summary, finding, "The hottest path: %s", steps.items));
    pa_array_free(&steps);
    return ok;
}

static bool add_line(pa_summary *summary, const pa_table *lines) {
    size_t cost = pa_table_find_column(lines, "cost");
    const pa_function *place = pa_function_at(lines, 0);
    if (!place || !place->line || !(pa_table_number(lines, 0, cost) > 0))
        return true;
    pa_finding finding = {.topic = "line",
                          .value = pa_table_number(lines, 0, cost),
                          .estimated = pa_table_is_estimate(lines, 0, cost),
                          .options = "--view lines"};
    finding.weight = summary->leading_weight > 0 ? 0 : 1;
    return pa_summary_add(summary, finding, "The costliest line is %.200s:%u.",
                          place->file ? pa_path_within_library(place->file) : place->name,
                          place->line);
}

bool pa_summarize_hot_spots(pa_summary *summary) {
    bool ok = true;
    if (pa_profile_has_call_graph(summary->profile)) {
        pa_table *tree = pa_summary_consult(summary, "tree", (pa_view_options){0});
        ok = tree && add_path(summary, tree);
        pa_table_free(tree);
    }
    if (ok && (summary->profile->evidence & PA_HAS_LINES)) {
        pa_table *lines =
            pa_summary_consult(summary, "lines", (pa_view_options){.top = 1, .sort = "cost"});
        ok = lines && add_line(summary, lines);
        pa_table_free(lines);
    }
    return ok;
}
