#include "table/table.h"

#include <limits.h>
#include <math.h>

pa_table *pa_table_new(const pa_profile *profile, uint32_t metric, const char *view,
                       const pa_column_spec *columns, size_t column_count) {
    pa_table *table = calloc(1, sizeof *table);
    if (!table)
        return NULL;
    table->info = (pa_table_info){.view = view,
                                  .profile = pa_profile_retain(profile),
                                  .metric = pa_profile_metric(profile, metric),

                                  .root_count = NAN,
                                  .omitted_self = NAN};
    pa_table_set_columns(table, columns, column_count);
    return table;
}

void pa_table_set_columns(pa_table *table, const pa_column_spec *columns, size_t column_count) {
    table->columns = columns;
    table->info.column_count = column_count;
    table->cell_count = 0;
    while (table->cell_count < column_count && columns[table->cell_count].source == PA_FROM_CELL)
        table->cell_count++;
}

bool pa_table_add_row(pa_table *table, pa_row row, const pa_cell *cells, uint32_t estimates) {
    if (!pa_array_reserve(&table->cells, table->cell_count))
        return false;
    memcpy(table->cells.items + table->cells.count, cells, table->cell_count * sizeof *cells);
    table->cells.count += table->cell_count;
    return pa_array_push(&table->rows, (pa_row_entry){row, estimates});
}

void pa_table_free(pa_table *table) {
    if (!table)
        return;
    pa_profile_free((pa_profile *)table->info.profile);
    pa_array_free(&table->cells);
    pa_array_free(&table->rows);
    pa_warnings_free(&table->warnings);
    pa_arena_free(&table->arena);
    free(table);
}

const pa_table_info *pa_table_describe(const pa_table *table) {
    return &table->info;
}

const pa_column *pa_table_column(const pa_table *table, size_t column) {
    return column < table->info.column_count ? &table->columns[column].about : NULL;
}

const pa_row *pa_table_row(const pa_table *table, size_t row) {
    return row < table->info.row_count ? &table->rows.items[table->order[row]].about : NULL;
}

const pa_warning *pa_table_warning(const pa_table *table, size_t index) {
    size_t inherited = table->info.profile->warnings.list.count;
    if (index < inherited)
        return pa_profile_warning(table->info.profile, index);
    index -= inherited;
    return index < table->warnings.list.count ? &table->warnings.list.items[index] : NULL;
}

size_t pa_table_find_column(const pa_table *table, const char *key) {
    for (size_t column = 0; column < table->info.column_count; column++)
        if (strcmp(table->columns[column].about.key, key) == 0)
            return column;
    return PA_NO_COLUMN;
}

static bool exists(const pa_table *table, size_t row, size_t column) {
    return row < table->info.row_count && column < table->info.column_count;
}

static pa_cell cell_at(const pa_table *table, size_t row, size_t column) {
    static const char *const kinds[] = {[PA_ROW_FUNCTION] = "function",
                                        [PA_ROW_REST] = "rest",
                                        [PA_ROW_REFERENCE] = "reference",
                                        [PA_ROW_CALLER] = "caller",
                                        [PA_ROW_CALLEE] = "callee"};
    const pa_row_entry *entry = &table->rows.items[table->order[row]];
    switch (table->columns[column].source) {
    case PA_FROM_ESTIMATES:
        return (pa_cell){.number = entry->estimates != 0};
    case PA_FROM_DEPTH:
        return (pa_cell){.number = entry->about.depth};
    case PA_FROM_KIND:
        return (pa_cell){.text = kinds[entry->about.kind]};
    case PA_FROM_INDIRECT:
        return (pa_cell){.number = entry->about.indirect};
    case PA_FROM_RECURSIVE:
        return (pa_cell){.number = entry->about.recursive};
    case PA_FROM_FOLDED:
        return (pa_cell){.number = entry->about.folded};
    default:
        return pa_table_stored(table, table->order[row], column);
    }
}

static bool has_type(const pa_table *table, size_t row, size_t column, pa_column_type type) {
    return exists(table, row, column) && table->columns[column].about.type == type;
}

double pa_table_number(const pa_table *table, size_t row, size_t column) {
    bool is_number = exists(table, row, column) && !has_type(table, row, column, PA_COLUMN_TEXT) &&
                     !has_type(table, row, column, PA_COLUMN_FUNCTION);
    return is_number ? cell_at(table, row, column).number : NAN;
}

const char *pa_table_text(const pa_table *table, size_t row, size_t column) {
    return has_type(table, row, column, PA_COLUMN_TEXT) ? cell_at(table, row, column).text : NULL;
}

const pa_function *pa_table_function(const pa_table *table, size_t row, size_t column) {
    return has_type(table, row, column, PA_COLUMN_FUNCTION) ? cell_at(table, row, column).function
                                                            : NULL;
}

bool pa_table_is_estimate(const pa_table *table, size_t row, size_t column) {
    return exists(table, row, column) && column < sizeof(uint32_t) * CHAR_BIT &&
           (table->rows.items[table->order[row]].estimates >> column & 1);
}
