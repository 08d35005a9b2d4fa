#include "profdb/rows.h"

#include <math.h>
#include <string.h>

const option measure_options[] = {
    {"view", 0, "NAME", "functions, blocks, kernels, lines or series", set_string,
     offsetof(run_scope, view), 0},
    {"metric", 0, "NAME", "the cost to follow, where there are several", set_string,
     offsetof(run_scope, metric), 0},
    {0},
};

void add_item_cells(grid *g, const trend *t, size_t item) {
    trend_item stand_in = {.name = item == PA_ITEM_TOTAL ? "[total]" : "[everything]"};
    const trend_item *named = item < t->item_count ? &t->items[item] : &stand_in;
    grid_text(g, t->of->label);
    grid_text(g, t->of->view);
    grid_text(g, *t->of->metric.name ? t->of->metric.name : NULL);
    grid_text(g, unit_of_item(t, item));
    grid_text(g, named->name);
    grid_text(g, named->file);
    grid_number(g, named->line ? (double)named->line : NAN);
    grid_text(g, named->object);
    grid_text(g, strcmp(t->of->view, "lines") == 0 ? named->detail : NULL);
}
