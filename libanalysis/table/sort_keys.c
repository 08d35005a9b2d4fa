#include "table/sort_keys.h"

typedef struct spelling {
    const char *word;
    pa_sort_field field;
    const char *column; /* for PA_SORT_CELL */
} spelling;

/* A prefix is looked for among pstats' words first, so that every prefix it takes keeps working. */
static const spelling pstats_words[] = {
    {"cumulative", PA_SORT_CELL, "cumulative"},
    {"cumtime", PA_SORT_CELL, "cumulative"},
    {"time", PA_SORT_CELL, "self"},
    {"tottime", PA_SORT_CELL, "self"},
    {"calls", PA_SORT_CELL, "calls"},
    {"ncalls", PA_SORT_CELL, "calls"},
    {"pcalls", PA_SORT_CELL, "primitive_calls"},
    {"name", PA_SORT_NAME, NULL},
    {"filename", PA_SORT_FILE, NULL},
    {"module", PA_SORT_FILE, NULL},
    {"line", PA_SORT_LINE, NULL},
    {"nfl", PA_SORT_NAME_FILE_LINE, NULL},
    {"stdname", PA_SORT_STANDARD_NAME, NULL},
    {NULL, PA_SORT_CELL, NULL},
};

static const spelling other_words[] = {
    {"self", PA_SORT_CELL, "self"},
    {"flat", PA_SORT_CELL, "self"},
    {"overhead", PA_SORT_CELL, "self"},
    {"psamples", PA_SORT_CELL, "self"},
    {"total", PA_SORT_CELL, "cumulative"},
    {"overhead_children", PA_SORT_CELL, "cumulative"},
    {"samples", PA_SORT_CELL, "cumulative"},
    {"nsamples", PA_SORT_CELL, "cumulative"},
    {"function", PA_SORT_NAME, NULL},
    {"symbol", PA_SORT_NAME, NULL},
    {"location", PA_SORT_FILE_LINE_NAME, NULL},
    /* pstats' old numeric keys */
    {"-1", PA_SORT_STANDARD_NAME, NULL},
    {"0", PA_SORT_CELL, "calls"},
    {"1", PA_SORT_CELL, "self"},
    {"2", PA_SORT_CELL, "cumulative"},
    {NULL, PA_SORT_CELL, NULL},
};

static bool mean_the_same(const spelling *a, const spelling *b) {
    return a->field == b->field && (!a->column || strcmp(a->column, b->column) == 0);
}

static const spelling *find_word(const spelling *words, pa_slice typed) {
    for (; words->word; words++)
        if (pa_slice_is(typed, words->word))
            return words;
    return NULL;
}

/* Leaves `*found` alone if no word starts that way. */
static bool find_prefix(const spelling *words, pa_slice typed, const spelling **found,
                        pa_error *err) {
    for (; words->word; words++) {
        if (strncmp(words->word, typed.at, typed.length) != 0)
            continue;
        if (*found && !mean_the_same(*found, words))
            return pa_fail(err, PA_ERR_USAGE, "sort key '%.*s' is ambiguous: it starts %s and %s",
                           (int)typed.length, typed.at, (*found)->word, words->word);
        *found = words;
    }
    return true;
}

static size_t find_column(const pa_column_spec *columns, size_t count, pa_slice key) {
    for (size_t column = 0; column < count && columns[column].source == PA_FROM_CELL; column++)
        if (pa_slice_is(key, columns[column].about.key))
            return column;
    return PA_NO_COLUMN;
}

/* Of an edge's two functions, its figures are about the last. */
static size_t subject_column(const pa_column_spec *columns, size_t count) {
    while (count-- > 0)
        if (columns[count].about.type == PA_COLUMN_FUNCTION)
            return count;
    return PA_NO_COLUMN;
}

static bool parse_key(pa_sort_key *key, pa_slice typed, const pa_column_spec *columns, size_t count,
                      pa_error *err) {
    *key = (pa_sort_key){PA_SORT_CELL, find_column(columns, count, typed)};
    if (key->column != PA_NO_COLUMN) {
        if (columns[key->column].about.type == PA_COLUMN_FUNCTION)
            key->field = PA_SORT_NAME_FILE_LINE;
        return true;
    }
    const spelling *word = find_word(pstats_words, typed);
    if (!word)
        word = find_word(other_words, typed);
    if (!word && typed.length && !find_prefix(pstats_words, typed, &word, err))
        return false;
    if (!word && typed.length && !find_prefix(other_words, typed, &word, err))
        return false;
    if (!word)
        return pa_fail(err, PA_ERR_USAGE,
                       "unknown sort key '%.*s'; choose from: cumulative, self, calls, pcalls, "
                       "name, filename, line, nfl, stdname",
                       (int)typed.length, typed.at);
    *key = (pa_sort_key){word->field, word->column
                                          ? find_column(columns, count, pa_slice_of(word->column))
                                          : subject_column(columns, count)};
    /* A line's own cost is its self cost, and its hits are its calls. */
    static const char *const stand_ins[][2] = {
        {"self", "cost"},        {"calls", "hits"},
        {"self", "device_time"}, {"cumulative", "device_time"},
        {"self", "duration"},    {"calls", "count"}};
    for (size_t i = 0; key->column == PA_NO_COLUMN && word->column && i < PA_COUNT_OF(stand_ins);
         i++)
        if (strcmp(word->column, stand_ins[i][0]) == 0)
            key->column = find_column(columns, count, pa_slice_of(stand_ins[i][1]));
    return key->column != PA_NO_COLUMN ||
           pa_fail(err, PA_ERR_USAGE, "this view has nothing to sort by '%s'", word->word);
}

bool pa_parse_sort_keys(pa_sort_keys *keys, const char *text, const pa_column_spec *columns,
                        size_t column_count, pa_error *err) {
    pa_slice rest = pa_slice_of(text);
    do {
        pa_sort_key key;
        pa_slice typed = pa_slice_trim(pa_slice_field(&rest, ','));
        if (!parse_key(&key, typed, columns, column_count, err) || !pa_array_push(keys, key))
            return false;
    } while (rest.length);
    return true;
}
