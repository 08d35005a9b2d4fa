/* The report as one HTML page: the verdict, the rows and a differential flame graph. */
#include "page/page.h"

#include <math.h>
#include <stdlib.h>

#include "profdiff/outputs.h"

enum {
    MOST_FINDINGS = 500
};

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

/* Gives whether any row was cut. */
static bool add_tree(page *built, const pa_table *tree, size_t most) {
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

static void add_findings(page *built, const report *self) {
    text *json = &built->members;
    size_t all = self->info->finding_count;
    size_t count = self->all || all < MOST_FINDINGS ? all : MOST_FINDINGS;
    text_printf(json, "\"omittedFindings\":%zu,\"findings\":[", all - count);
    for (size_t i = 0; i < count; i++) {
        const pa_finding *found = pa_diff_finding(self->diff, i);
        text_add(json, "\n{");
        page_put_member(json, "heading", finding_heading(found));
        page_put_member(json, "text", text_of(&self->sentences[i]));
        text_add(json, "\"fn\":");
        page_put_number(json, found->function
                                  ? (double)page_add_function(built, found->function, &self->paths)
                                  : NAN);
        text_add(json, "},");
    }
    page_put_end(json, "],");
}

static void add_verdict(page *built, const report *self) {
    text *json = &built->members;
    text_printf(json,
                "\"verdict\":{\"failed\":%d,\"speedRatio\":", self->info->regression_count > 0);
    page_put_number(json, self->info->speed_ratio);
    text_add(json, ",");
    page_put_member(json, "base", text_of(&self->labels[PA_BASE]));
    page_put_member(json, "head", text_of(&self->labels[PA_HEAD]));
    page_put_member(json, "headline", text_of(&self->verdict));
    page_put_member(json, "overview", text_of(&self->overview));
    add_findings(built, self);
    text_add(json, "\"notes\":[");
    for (size_t i = 0; i < self->note_count; i++) {
        page_put_string(json, text_of(&self->notes[i]));
        text_add(json, ",");
    }
    page_put_end(json, "]},");
}

/* Series have no total, so their figures make no flame graph. */
static bool fill_page(page *built, size_t rows, void *context) {
    const report *self = context;
    size_t all = pa_table_describe(self->table)->row_count;
    size_t wanted = self->top && self->top < all ? (size_t)self->top : all;
    size_t count = wanted < rows ? wanted : rows;
    page_add_rows(built, self->table, "changes", NULL, count, all - count);
    bool has_tree = !isnan(self->info->sides[PA_BASE].total);
    bool is_cut = has_tree && add_tree(built, pa_diff_tree(self->diff), rows);
    add_verdict(built, self);
    for (size_t i = 0; report_warning(self, i); i++)
        page_add_warning(built, report_warning(self, i));
    return is_cut || count < wanted;
}

static void write_page(FILE *out, const report *self) {
    page built = {0};
    if (self->all)
        fill_page(&built, SIZE_MAX, (void *)self);
    else
        page_fill_within_budget(&built, PAGE_ROWS, fill_page, (void *)self);
    page_write(out, &built);
    page_free(&built);
}

const diff_output page_output = {
    .about = {"html", "one page with the verdict, the rows and a differential flame graph"},
    .extensions = {".html", ".htm"},
    .needs_tree = true,
    .write = write_page,
};
