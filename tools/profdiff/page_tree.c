#include "profdiff/page_tree.h"

#include <math.h>
#include <stdlib.h>

/* The tree's figures that add up over siblings. */
static const char *const summed_keys[] = {"before", "after", "change"};

typedef struct pruned_tree {
    const pa_table *tree;
    size_t columns[COUNT_OF(summed_keys)];
    page_row *rows;
    size_t count;
    page_row *rests; /* by depth: what has been cut under the row that is open there */
    size_t open_depths;
} pruned_tree;

static double weight_of(const pruned_tree *pruned, size_t row) {
    return fmax(fmax(fabs(pa_table_number(pruned->tree, row, pruned->columns[0])),
                     fabs(pa_table_number(pruned->tree, row, pruned->columns[1]))),
                0);
}

static int by_falling_size(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a < b) - (a > b);
}

/* The weight of the heaviest row that is not among the first `most`; negative if all are. */
static double heaviest_cut(const pruned_tree *pruned, size_t most) {
    size_t count = pa_table_describe(pruned->tree)->row_count;
    if (count <= most)
        return -1;
    double *weights = tool_alloc(count, sizeof *weights);
    for (size_t row = 0; row < count; row++)
        weights[row] = weight_of(pruned, row);
    qsort(weights, count, sizeof *weights, by_falling_size);
    double weight = weights[most];
    free(weights);
    return weight;
}

static void add_to_rest(pruned_tree *pruned, size_t row) {
    const pa_row *about = pa_table_row(pruned->tree, row);
    page_row *rest = &pruned->rests[about->depth];
    if (!rest->sums) {
        size_t width = pa_table_describe(pruned->tree)->column_count;
        *rest = (page_row){.about = {.depth = about->depth, .kind = PA_ROW_REST},
                           .source = SIZE_MAX,
                           .sums = tool_alloc(width, sizeof(double))};
        for (size_t column = 0; column < width; column++)
            rest->sums[column] = NAN;
        for (size_t i = 0; i < COUNT_OF(summed_keys); i++)
            rest->sums[pruned->columns[i]] = 0;
    }
    rest->about.folded += about->kind == PA_ROW_REST ? about->folded : 1;
    for (size_t i = 0; i < COUNT_OF(summed_keys); i++) {
        rest->sums[pruned->columns[i]] += pa_table_number(pruned->tree, row, pruned->columns[i]);
        rest->is_estimate |= pa_table_is_estimate(pruned->tree, row, pruned->columns[i]);
    }
}

/* Ends the lists of siblings at `depth` and below, each with its rest row. */
static void close_depths(pruned_tree *pruned, size_t depth) {
    while (pruned->open_depths > depth) {
        page_row *rest = &pruned->rests[--pruned->open_depths];
        if (rest->sums)
            pruned->rows[pruned->count++] = *rest;
        rest->sums = NULL;
    }
}

bool add_pruned_tree(page *built, const pa_table *tree, size_t most) {
    size_t count = pa_table_describe(tree)->row_count;
    pruned_tree pruned = {.tree = tree,
                          .rows = tool_alloc(count + 1, sizeof(page_row)),
                          .rests = tool_alloc(count + 1, sizeof(page_row))};
    for (size_t i = 0; i < COUNT_OF(summed_keys); i++)
        pruned.columns[i] = pa_table_find_column(tree, summed_keys[i]);
    double cut = heaviest_cut(&pruned, most);
    uint32_t cut_depth = UINT32_MAX;
    for (size_t row = 0; row < count; row++) {
        const pa_row *about = pa_table_row(tree, row);
        if (about->depth > cut_depth)
            continue;
        close_depths(&pruned, about->depth + 1);
        pruned.open_depths = about->depth + 1;
        bool is_kept = weight_of(&pruned, row) > cut && about->kind != PA_ROW_REST;
        cut_depth = is_kept ? UINT32_MAX : about->depth;
        if (is_kept)
            pruned.rows[pruned.count++] = (page_row){.about = *about, .source = row};
        else
            add_to_rest(&pruned, row);
    }
    close_depths(&pruned, 0);
    page_add_rows(built, tree, "tree", pruned.rows, pruned.count, 0);
    for (size_t i = 0; i < pruned.count; i++)
        free(pruned.rows[i].sums);
    free(pruned.rows);
    free(pruned.rests);
    return count > most;
}
