#include "prof2xlsx/join.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/compare.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int order_texts(const char *a, const char *b) {
    return a && b ? strcmp(a, b) : ORDER(a != NULL, b != NULL);
}

static const char *text_in(const entry *of, size_t column) {
    return pa_table_text(of->owner->table, of->row, column);
}

static const pa_function *function_in(const entry *of, size_t label_index) {
    static const pa_function none;
    const pa_function *found =
        pa_table_function(of->owner->table, of->row, of->owner->labels[label_index]);
    return found ? found : &none;
}

static char *without_addresses(const char *name) {
    char *copy = tool_copy(name);
    pa_strip_addresses(copy);
    return copy;
}

/* An address in a name is another in every process. */
static int order_names(const char *a, const char *b) {
    if (!a || !b || (!strstr(a, "0x") && !strstr(b, "0x")))
        return order_texts(a, b);
    char *left = without_addresses(a);
    char *right = without_addresses(b);
    int order = strcmp(left, right);
    free(left);
    free(right);
    return order;
}

static int order_functions(const pa_function *a, const pa_function *b, bool by_line) {
    int order = order_names(a->name, b->name);
    order = order ? order : order_texts(a->file, b->file);
    order = order ? order : order_texts(a->object, b->object);
    return order || !by_line ? order : ORDER(a->line, b->line);
}

/* A source line is known by its text, or else by its number. */
static int order_labels(const entry *a, const entry *b) {
    int order = 0;
    for (size_t i = 0; !order && i < MOST_LABELS; i++)
        order = order_texts(text_in(a, a->owner->labels[i]), text_in(b, b->owner->labels[i]));
    bool by_line = a->owner->has_lines && !text_in(a, a->owner->labels[1]);
    for (size_t i = 0; !order && i < MOST_LABELS; i++)
        order = order_functions(function_in(a, i), function_in(b, i), by_line);
    return order;
}

static int order_places(const entry *a, const entry *b) {
    int order = order_texts(text_in(a, a->owner->tie_breaker), text_in(b, b->owner->tie_breaker));
    for (size_t i = 0; !order && i < MOST_LABELS; i++) {
        const pa_function *left = function_in(a, i);
        const pa_function *right = function_in(b, i);
        order = left->line != right->line ? ORDER(left->line, right->line)
                                          : ORDER(left->column, right->column);
        order = order ? order : order_texts(left->symbol, right->symbol);
        order = order ? order : order_texts(left->name, right->name);
    }
    return order;
}

static int order_origins(const entry *a, const entry *b) {
    return a->owner != b->owner ? ORDER(a->owner->index, b->owner->index) : ORDER(a->row, b->row);
}

static int by_labels(const void *a, const void *b) {
    int order = order_labels(a, b);
    return order ? order : order_origins(a, b);
}

static int by_places(const void *a, const void *b) {
    int order = order_places(a, b);
    return order ? order : order_origins(a, b);
}

static int by_first_entry(const void *a, const void *b) {
    return order_origins(((const match *)a)->entries, ((const match *)b)->entries);
}

static bool repeats_a_run(const entry *entries, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (entries[i].owner == entries[i - 1].owner)
            return true;
    return false;
}

static size_t count_alike(const entry *first, const entry *end,
                          int (*order)(const entry *, const entry *)) {
    size_t count = 1;
    while (first + count < end && order(first, first + count) == 0)
        count++;
    return count;
}

/* Rows that not even their places tell apart are matched with nothing. */
static void match_namesakes(join *self, entry *first, size_t count) {
    qsort(first, count, sizeof *first, by_places);
    for (entry *end = first + count; first < end; first += count) {
        count = count_alike(first, end, order_places);
        size_t together = repeats_a_run(first, count) ? 1 : count;
        for (size_t i = 0; i < count; i += together)
            self->matches[self->count++] = (match){first + i, together, 0};
    }
}

static size_t column_of(const pa_table *table, const char *key) {
    return table && key ? pa_table_find_column(table, key) : PA_NO_COLUMN;
}

static size_t describe_runs(join *self, const runs *all, sheet_id id) {
    const comparison *rule = sheet_kinds[id].compared;
    size_t rows = 0;
    for (size_t index = 0; index < all->count; index++) {
        const pa_table *table = all->items[index].tables[id];
        joined_run *each = &self->runs[index];
        *each =
            (joined_run){table, index, {0}, column_of(table, rule->tie_breaker), id == SHEET_LINES};
        for (size_t i = 0; i < MOST_LABELS; i++)
            each->labels[i] = column_of(table, rule->labels[i].key);
        rows += table ? pa_table_describe(table)->row_count : 0;
    }
    return rows;
}

join join_runs(const runs *all, sheet_id id) {
    join self = {.runs = tool_alloc(all->count, sizeof *self.runs)};
    size_t rows = describe_runs(&self, all, id);
    self.entries = tool_alloc(rows, sizeof *self.entries);
    self.matches = tool_alloc(rows, sizeof *self.matches);
    entry *end = self.entries;
    for (const joined_run *each = self.runs; each < self.runs + all->count; each++)
        for (size_t row = 0; each->table && pa_table_row(each->table, row); row++)
            *end++ = (entry){each, row};
    qsort(self.entries, rows, sizeof *self.entries, by_labels);
    for (entry *first = self.entries; first < end;) {
        size_t count = count_alike(first, end, order_labels);
        if (repeats_a_run(first, count))
            match_namesakes(&self, first, count);
        else
            self.matches[self.count++] = (match){first, count, 0};
        first += count;
    }
    return self;
}

static int by_weight(const void *a, const void *b) {
    int order = ORDER(((const match *)b)->weight, ((const match *)a)->weight);
    return order ? order : by_first_entry(a, b);
}

void order_matches(join *self) {
    qsort(self->matches, self->count, sizeof *self->matches, by_weight);
}

void join_free(join *self) {
    free(self->runs);
    free(self->entries);
    free(self->matches);
}

static int by_run(const void *run_index, const void *candidate) {
    return ORDER(*(const size_t *)run_index, ((const entry *)candidate)->owner->index);
}

const entry *entry_of_run(const match *among, size_t run_index) {
    return bsearch(&run_index, among->entries, among->count, sizeof *among->entries, by_run);
}
