/* A table in the page's data: a list of cells for each column that people see. */
#include <math.h>
#include <string.h>

#include "common/render/wording.h"
#include "page/page.h"

static const char *const type_names[] = {
    [PA_COLUMN_FUNCTION] = "function", [PA_COLUMN_TEXT] = "text",     [PA_COLUMN_COST] = "cost",
    [PA_COLUMN_COUNT] = "count",       [PA_COLUMN_FLAG] = "flag",     [PA_COLUMN_SHARE] = "share",
    [PA_COLUMN_VALUE] = "value",       [PA_COLUMN_MOMENT] = "moment",
};

/* The front end reads these although they have no heading. */
static const char *const helping_keys[] = {"unit",   "topic",  "indent", "function_cost",
                                           "status", "change", "before", "after"};

/* The low bits of a row's marks are its kind. */
enum {
    MARK_INDIRECT = 8,
    MARK_RECURSIVE = 16
};

/* In a table of lines, a function's line is that of the row, which goes in a column of its own. */
static void put_function_cell(page *built, const wording *words, size_t row, size_t column) {
    const pa_function *cell = pa_table_function(words->table, row, column);
    size_t first_line = pa_table_find_column(words->table, "function_line");
    if (!cell) {
        text_add(&built->tables.items, "null");
        return;
    }
    pa_function function = *cell;
    if (first_line != PA_NO_COLUMN)
        function.line = (uint32_t)fmax(pa_table_number(words->table, row, first_line), 0);
    text_printf(&built->tables.items, "%zu", page_add_function(built, &function, &words->paths));
}

static void put_estimates(text *json, const wording *words, size_t column) {
    size_t end = words->info->row_count;
    while (end && !pa_table_is_estimate(words->table, end - 1, column))
        end--;
    text_add(json, "\"estimates\":\"");
    for (size_t row = 0; row < end; row++)
        text_add(json, pa_table_is_estimate(words->table, row, column) ? "1" : "0");
    text_add(json, "\",");
}

static void put_column(page *built, const wording *words, size_t index, const char *heading) {
    const pa_column *column = pa_table_column(words->table, index);
    text *json = &built->tables.items;
    text_printf(json, "\n{\"type\":\"%s\",\"hasShare\":%d,", type_names[column->type],
                column->has_share);
    page_put_member(json, "key", column->key);
    page_put_member(json, "heading", heading);
    page_put_member(json, "unit", column->unit);
    put_estimates(json, words, index);
    text_add(json, "\"cells\":[");
    for (size_t row = 0; row < words->info->row_count; row++) {
        if (column->type == PA_COLUMN_FUNCTION)
            put_function_cell(built, words, row, index);
        else if (column->type == PA_COLUMN_TEXT)
            page_put_string(json, pa_table_text(words->table, row, index));
        else
            page_put_number(json, pa_table_number(words->table, row, index));
        text_add(json, ",");
    }
    page_put_end(json, "]},");
}

static const char *heading_among(const shown_column *shown, size_t count, size_t column) {
    for (size_t i = 0; i < count; i++)
        if (shown[i].source == column)
            return shown[i].heading;
    return NULL;
}

static void put_columns(page *built, const wording *words) {
    text_add(&built->tables.items, "\"columns\":[");
    for (size_t index = 0; index < words->info->column_count; index++) {
        const char *heading = heading_among(words->figures, words->figure_count, index);
        heading = heading ? heading : heading_among(words->labels, words->label_count, index);
        bool is_wanted = heading != NULL;
        for (size_t i = 0; i < COUNT_OF(helping_keys); i++)
            is_wanted |= strcmp(pa_table_column(words->table, index)->key, helping_keys[i]) == 0;
        if (is_wanted)
            put_column(built, words, index, heading);
    }
    page_put_end(&built->tables.items, "],");
}

static void put_line_numbers(text *json, const pa_table *table) {
    size_t column = pa_table_find_column(table, "function");
    text_add(json, "\"lines\":[");
    for (size_t row = 0; row < pa_table_describe(table)->row_count; row++)
        text_printf(json, "%u,", pa_table_function(table, row, column)->line);
    page_put_end(json, "],");
}

/* Three numbers for each row: its depth, its marks, and how many rows it stands for. */
static void put_shape(text *json, const pa_table *table) {
    text_add(json, "\"shape\":[");
    const pa_row *row;
    for (size_t i = 0; (row = pa_table_row(table, i)); i++)
        text_printf(json, "%u,%d,%u,", row->depth,
                    row->kind | (row->indirect ? MARK_INDIRECT : 0) |
                        (row->recursive ? MARK_RECURSIVE : 0),
                    row->folded);
    page_put_end(json, "],");
}

static void put_figure(text *json, const char *key, double value) {
    text_printf(json, "\"%s\":", key);
    page_put_number(json, value);
    text_add(json, ",");
}

static void put_metric(text *json, const pa_metric *metric) {
    text_add(json, "\"metric\":{");
    page_put_member(json, "name", metric->name);
    page_put_member(json, "unit", metric->unit);
    put_figure(json, "total", metric->total);
    put_figure(json, "selected", metric->selected);
    put_figure(json, "resolution", metric->resolution);
    page_put_end(json, "},");
}

void page_add_table(page *built, const pa_table *table, const char *name) {
    wording words = wording_of(table, &(render_options){.strip_dirs = built->strip_dirs});
    const pa_table_info *info = words.info;
    text *json = &built->tables.items;
    text overview = {0};
    add_overview(&words, &overview);
    text_printf(json, "\n{\"rowCount\":%zu,\"omittedRows\":%zu,", info->row_count,
                info->omitted_rows);
    page_put_member(json, "name", name);
    page_put_member(json, "overview", text_of(&overview));
    page_put_member(json, "note", info->note);
    page_put_member(json, "estimateMeaning", info->estimate_meaning);
    put_figure(json, "omittedSelf", info->omitted_self);
    put_metric(json, info->metric);
    if (info->nested)
        put_shape(json, table);
    if (pa_table_find_column(table, "function_line") != PA_NO_COLUMN)
        put_line_numbers(json, table);
    put_columns(built, &words);
    page_put_end(json, "},");
    built->tables.count++;
    const pa_warning *warning;
    for (size_t i = 0; (warning = pa_table_warning(table, i)); i++)
        page_add_warning(built, warning);
    text_free(&overview);
    wording_free(&words);
}
