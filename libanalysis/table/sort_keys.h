/* Sort keys as users type them: pstats' own, their unique prefixes, and other tools' words. */
#ifndef PA_TABLE_SORT_KEYS_H
#define PA_TABLE_SORT_KEYS_H

#include "table/table.h"

typedef enum pa_sort_field {
    PA_SORT_CELL, /* numbers fall and text rises */
    PA_SORT_NAME,
    PA_SORT_FILE,
    PA_SORT_LINE,
    PA_SORT_NAME_FILE_LINE,
    PA_SORT_FILE_LINE_NAME,
    PA_SORT_STANDARD_NAME, /* the text "file:line(name)", so line 20 comes before line 3 */
} pa_sort_field;

typedef struct pa_sort_key {
    pa_sort_field field;
    size_t column;
} pa_sort_key;

typedef PA_ARRAY(pa_sort_key) pa_sort_keys;

/* Appends the keys of "KEY[,KEY]" for these columns, each of whose own keys is accepted too. */
bool pa_parse_sort_keys(pa_sort_keys *keys, const char *text, const pa_column_spec *columns,
                        size_t column_count, pa_error *err);

#endif
