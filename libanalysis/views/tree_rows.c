#include "views/tree_rows.h"

#include <math.h>

#include "views/call_rows.h"

pa_pruning pa_requested_pruning(const pa_viewing *viewing) {
    const pa_view_options *options = &viewing->options;
    return (pa_pruning){
        .row_limit = options->top && options->top < PA_NONE ? (size_t)options->top : PA_NONE,
        .depth_limit =
            options->depth && options->depth < PA_NONE ? (uint32_t)options->depth : PA_NONE,
        .least_weight = pa_least_cost(viewing),
        .ample_rows = SIZE_MAX,
        .noise_context = viewing};
}

static bool add_rest(pa_viewing *viewing, pa_rest rest, uint32_t depth, uint32_t parent,
                     pa_ids *parents) {
    if (rest.count == 0 && !rest.has_unplaced)
        return true;
    pa_figures figures = {
        {NAN, rest.cost}, {NAN, NAN}, rest.estimated_count ? PA_ESTIMATED_CUMULATIVE : 0};
    pa_row row = {.depth = depth, .folded = rest.count, .kind = PA_ROW_REST};
    return pa_add_function_row(viewing, row, PA_NONE, figures) && pa_array_push(parents, parent);
}

/* All the unresolved code of an object is one function, which need not be calling itself. */
static bool is_unresolved(const pa_viewing *viewing, const pa_branch *branch) {
    return strcmp(pa_viewing_function(viewing, branch->function)->name, PA_UNKNOWN_NAME) == 0;
}

static bool add_rows(pa_viewing *viewing, const pa_tree *tree, pa_ids *parents) {
    for (size_t i = 0; i < tree->rows.count; i++) {
        const pa_branch *branch = &tree->rows.items[i];
        bool is_reference = branch->is_pointer && !branch->is_marker;
        pa_row row = {.depth = branch->depth,
                      .kind = is_reference ? PA_ROW_REFERENCE : PA_ROW_FUNCTION,
                      .indirect = branch->indirect,
                      .recursive = branch->recursive &&
                                   (branch->is_pointer || !is_unresolved(viewing, branch))};
        if (!pa_add_function_row(viewing, row, branch->function, branch->figures) ||
            !pa_array_push(parents, branch->parent))
            return false;
    }
    for (uint32_t i = 0; i < tree->rows.count; i++)
        if (!add_rest(viewing, tree->rests.items[i], tree->rows.items[i].depth + 1, i, parents))
            return false;
    return add_rest(viewing, tree->top_rest, 0, PA_NONE, parents);
}

bool pa_add_tree_rows(pa_viewing *viewing, pa_tree_source *source, const pa_pruning *pruning,
                      bool top_rows_overlap, bool *reached_limit) {
    pa_tree tree;
    pa_ids parents = {0};
    bool ok = pa_tree_grow(&tree, source, pruning);
    *reached_limit = tree.reached_limit;
    if (top_rows_overlap)
        tree.top_rest.cost = NAN;
    ok = ok && add_rows(viewing, &tree, &parents) &&
         pa_table_order_tree(viewing->table, &viewing->keys, parents.items, SIZE_MAX);
    pa_array_free(&parents);
    pa_tree_free(&tree);
    return ok;
}
