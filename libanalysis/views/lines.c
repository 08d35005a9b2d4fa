#include <math.h>

#include "model/tally.h"
#include "views/call_rows.h"

static const pa_column_spec columns[] = {
    PA_FUNCTION_COLUMN("function"),
    {{"cost", "cost", PA_COLUMN_COST, true, NULL}, PA_FROM_CELL},
    {{"cumulative", "cum", PA_COLUMN_COST, true, NULL}, PA_FROM_CELL},
    {{"hits", "hits", PA_COLUMN_COUNT, false, NULL}, PA_FROM_CELL},
    {{"source", NULL, PA_COLUMN_TEXT, false, NULL}, PA_FROM_CELL},
    {{"estimated", NULL, PA_COLUMN_FLAG, false, NULL}, PA_FROM_ESTIMATES},
};

enum {
    COST_CELLS = 1 << 1 | 1 << 2
};

static bool add_line(pa_viewing *viewing, pa_source_line line, pa_figures figures) {
    pa_function *place = pa_arena_array(&viewing->table->arena, pa_function, 1);
    if (!place)
        return false;
    *place = *pa_viewing_function(viewing, line.function);
    place->line = line.line;
    place->column = 0;
    if (line.file)
        place->file = line.file;
    const pa_cell cells[] = {{.function = place},
                             {.number = figures.cost.self},
                             {.number = figures.cost.cumulative},
                             {.number = figures.calls.all},
                             {.text = line.text}};
    return pa_table_add_row(viewing->table, (pa_row){0}, cells,
                            figures.flags & PA_ESTIMATED_COST ? COST_CELLS : 0);
}

static bool add_lines(pa_viewing *viewing, const pa_line_costs *costs, uint32_t metric) {
    for (uint32_t row = 0; row < costs->lines.count; row++) {
        pa_figures figures = pa_ledger_row(&costs->ledger, metric, row);
        if (!(figures.flags & PA_PRESENT))
            continue;
        if (fmax(fabs(figures.cost.self), fabs(figures.cost.cumulative)) < pa_least_cost(viewing))
            viewing->table->info.omitted_rows++;
        else if (!add_line(viewing, costs->lines.items[row], figures))
            return false;
    }
    return true;
}

static bool run_lines(pa_viewing *viewing) {
    const pa_profile *profile = viewing->profile;
    pa_line_costs sampled = {0};
    pa_tally tally = {.metric = viewing->metric, .lines = &sampled};
    bool ok = pa_tally_stacks(&profile->stacks, &tally) && add_lines(viewing, &sampled, 0) &&
              add_lines(viewing, &profile->lines, viewing->metric) &&
              pa_table_order_list(viewing->table, &viewing->keys, pa_list_length(viewing));
    pa_line_costs_free(&sampled);
    return ok;
}

const pa_view_kind pa_view_lines = {
    .about = {"lines", "a row for each source line, where the profile has them"},
    .needs_any = PA_HAS_LINES,
    .load_flags = PA_LOAD_SOURCE,
    .columns = columns,
    .column_count = PA_COUNT_OF(columns),
    .default_sort = "cost,cumulative,location",
    .run = run_lines,
};
