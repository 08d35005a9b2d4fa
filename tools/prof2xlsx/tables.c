#include "prof2xlsx/tables.h"

#include <string.h>

/* A tree has no complete form that is of use, so by default it is cut here. */
enum {
    MOST_TREE_ROWS = 2000,
    MOST_BLOCK_ROWS = 10 * 1000
};
#define LEAST_TREE_PERCENT 0.1

/* Of runs side by side, the joined rows are cut instead. */
static pa_view_options options_for(sheet_id id, const request *asked, const pa_metric *metric) {
    pa_view_options options = asked->view;
    bool is_tree = id == SHEET_TREE || id == SHEET_INVERTED;
    if (asked->separate || id == SHEET_UTILIZATION)
        options.top = 0;
    if (id != SHEET_BLOCKS && id != SHEET_TICKS)
        options.skip_first = 0;
    if (id == SHEET_INVERTED)
        options.flags |= PA_VIEW_INVERT;
    if (id == SHEET_LINES && !asked->separate)
        options.flags |= PA_VIEW_ALL; /* with the source between the lines that ran */
    if (options.top || options.min_percent != 0 || (options.flags & PA_VIEW_ALL))
        return options;
    if (id == SHEET_BLOCKS && !asked->separate)
        options.top = MOST_BLOCK_ROWS;
    if (is_tree) {
        options.top = MOST_TREE_ROWS;
        options.min_percent = LEAST_TREE_PERCENT * fmin(1, fabs(metric->selected / metric->total));
    }
    return options;
}

/* The lines of the greatest cost in a metric, or its functions; the other way round if preferred.
 */
static pa_table *rank_code(const pa_profile *profile, pa_view_options options, bool lines_first) {
    pa_view_options for_lines = options;
    for_lines.sort = "cost";
    pa_table *table = lines_first ? NULL : try_view(profile, "flat", options);
    if (!table)
        table = try_view(profile, "lines", for_lines);
    return table || !lines_first ? table : try_view(profile, "flat", options);
}

static bool counts_bytes(const pa_metric *metric) {
    return strcmp(metric->unit, "bytes") == 0;
}

static bool is_shown(const run *self, const pa_metric *metric) {
    const pa_table *others[] = {self->tables[SHEET_FUNCTIONS], self->tables[SHEET_LINES]};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i] && pa_table_describe(others[i])->metric == metric)
            return true;
    return false;
}

/* Unasked, it does not repeat another sheet or list zeros. */
static pa_table *try_sizes(const run *self, const request *asked, const char *metric_name) {
    pa_view_options options = options_for(SHEET_MEMORY, asked, self->metric);
    options.metric = metric_name;
    pa_table *table = rank_code(self->profile, options, true);
    const pa_metric *metric = table ? pa_table_describe(table)->metric : NULL;
    if (metric && counts_bytes(metric) &&
        (asked->sheets || (metric->total != 0 && !is_shown(self, metric))))
        return table;
    pa_table_free(table);
    return NULL;
}

/* Without torch's record of allocations, memory is a metric in bytes: the chosen one, another of
 * the profile's, or one of a trace's parts. */
static pa_table *table_of_sizes(const run *self, const request *asked) {
    if (counts_bytes(self->metric))
        return try_sizes(self, asked, self->metric->name);
    const pa_metric *metric;
    for (size_t i = 0; (metric = pa_profile_metric(self->profile, i)); i++)
        if (counts_bytes(metric))
            return try_sizes(self, asked, metric->name);
    pa_table *table = try_sizes(self, asked, "size");
    return table ? table : try_sizes(self, asked, "memory");
}

static bool has_named_blocks(const pa_profile *profile) {
    pa_error err;
    pa_timeline *timeline = pa_timeline_new(profile, NULL, &err);
    if (!timeline)
        fail_on_profile(profile, &err);
    bool has_blocks = pa_timeline_describe(timeline)->has_blocks;
    pa_timeline_free(timeline);
    return has_blocks;
}

/* Without named blocks that view has every path of spans, and runs are matched before any cut. */
static bool is_wanted(const run *self, sheet_id id, const request *asked) {
    if (asked->sheets)
        return has_sheet(asked->sheets, id);
    if (asked->separate && id == SHEET_BLOCKS)
        return has_named_blocks(self->profile);
    return asked->separate ? id == SHEET_SUMMARY || sheet_kinds[id].compared : id != SHEET_INVERTED;
}

/* The views decide which metric is the default, and refuse a name that the profile lacks. */
static const pa_metric *chosen_metric(const run *self, const request *asked) {
    static const char *const views[] = {"flat", "lines", "summary"};
    pa_view_options options = {.size = sizeof options, .top = 1, .metric = asked->view.metric};
    pa_error err;
    if (self->tables[SHEET_SUMMARY])
        return pa_table_describe(self->tables[SHEET_SUMMARY])->metric;
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        pa_table *table = pa_view_run(self->profile, views[i], &options, &err);
        const pa_metric *metric = table ? pa_table_describe(table)->metric : NULL;
        pa_table_free(table);
        if (metric)
            return metric;
    }
    fail_on_profile(self->profile, &err);
}

static void make_summary(run *self, const request *asked) {
    pa_view_options options = {.size = sizeof options,
                               .flags = asked->view.flags & PA_VIEW_SHARED,
                               .metric = asked->view.metric,
                               .source = asked->view.source};
    self->tables[SHEET_SUMMARY] = try_view(self->profile, "summary", options);
    options.top = CHARTED_ROWS;
    self->costliest = rank_code(self->profile, options, false);
}

/* Lacking a line profile, a trace gives the lines of its memory profile, which has its own sheet.
 */
static bool is_needless(const run *self, sheet_id id, const pa_table *table, const request *asked) {
    const pa_table_info *info = pa_table_describe(table);
    return info->row_count + info->omitted_rows == 0 ||
           (id == SHEET_LINES && !asked->separate && counts_bytes(info->metric) &&
            !counts_bytes(self->metric));
}

void make_tables(run *self, const request *asked) {
    if (is_wanted(self, SHEET_SUMMARY, asked))
        make_summary(self, asked);
    self->metric = chosen_metric(self, asked);
    for (sheet_id id = SHEET_SUMMARY + 1; id < SHEET_COUNT; id++) {
        if (!is_wanted(self, id, asked))
            continue;
        pa_table *table =
            try_view(self->profile, sheet_kinds[id].view, options_for(id, asked, self->metric));
        if (!table && id == SHEET_MEMORY && !asked->separate)
            table = table_of_sizes(self, asked);
        if (table && !asked->sheets && is_needless(self, id, table, asked))
            pa_table_free(table);
        else
            self->tables[id] = table;
    }
}
