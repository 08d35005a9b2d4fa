/* The typed table that every view returns and every renderer walks. */
#ifndef ANALYSIS_TABLE_H
#define ANALYSIS_TABLE_H

#include "analysis/profile.h"

typedef struct pa_table pa_table;

typedef enum pa_column_type {
    PA_COLUMN_FUNCTION, /* read with pa_table_function */
    PA_COLUMN_TEXT,     /* read with pa_table_text */
    PA_COLUMN_COST,     /* a number in the column's unit, or else in the table's metric */
    PA_COLUMN_COUNT,    /* a whole number */
    PA_COLUMN_FLAG,     /* the number 0 or 1 */
    PA_COLUMN_SHARE,    /* a fraction, 1 for the whole */
    PA_COLUMN_VALUE,    /* a number in the unit that its row has in the column "unit" */
    PA_COLUMN_MOMENT,   /* seconds from the start of the profile */
} pa_column_type;

/* The library allocates the structs in this header, so later versions may add fields at the end. */

typedef struct pa_column {
    const char *key;     /* stable, for programs */
    const char *heading; /* for people; NULL if only programs want the column */
    pa_column_type type;
    bool has_share;   /* worth showing as a share of the total too */
    const char *unit; /* of a cost that is not in the table's metric: "seconds" or "bytes" */
} pa_column;

typedef enum pa_row_kind {
    PA_ROW_FUNCTION,
    PA_ROW_REST,      /* stands for the siblings that pruning cut */
    PA_ROW_REFERENCE, /* the function has a section of its own */
    PA_ROW_CALLER,    /* calls the function above it */
    PA_ROW_CALLEE,    /* is called by the function above it */
} pa_row_kind;

typedef struct pa_row {
    uint32_t depth;  /* 0 for a top row; children follow their parent */
    uint32_t folded; /* how many rows a rest row stands for */
    uint8_t kind;    /* a pa_row_kind */
    bool indirect;   /* reached from its parent through functions that are not shown between */
    bool recursive;  /* the call closes a cycle; of a reference, that it lies on one */
} pa_row;

typedef struct pa_table_info {
    const char *view;
    const pa_profile *profile;
    const pa_metric *metric;
    size_t row_count;
    size_t column_count;
    bool nested;         /* rows have depths */
    bool inverted;       /* children are callers */
    double root_count;   /* the profile's entry points; NaN where the view does not look for them */
    size_t omitted_rows; /* rows that were cut and that no rest row stands for */
    double omitted_self; /* their self cost; NaN where rows do not add up */
    bool prose;          /* rows are statements, with a command each */
    const char *estimate_meaning; /* for a legend: why the marked figures are not exact */
    bool fixed_metric;            /* the view is in this metric whichever is asked for */
    const char *note; /* for people: how to read the table, or why it is empty; may be NULL */
} pa_table_info;

/* A table keeps its profile alive, so the two may be freed in any order. */
PA_API void pa_table_free(pa_table *table);
PA_API const pa_table_info *pa_table_describe(const pa_table *table);

/* Each of these three returns NULL past the last entry. The warnings are the profile's, then the
 * view's own. */
PA_API const pa_column *pa_table_column(const pa_table *table, size_t column);
PA_API const pa_row *pa_table_row(const pa_table *table, size_t row);
PA_API const pa_warning *pa_table_warning(const pa_table *table, size_t index);

#define PA_NO_COLUMN SIZE_MAX
PA_API size_t pa_table_find_column(const pa_table *table, const char *key);

/* A cell that is unknown, out of range or of another type reads as NaN or NULL. */
PA_API double pa_table_number(const pa_table *table, size_t row, size_t column);
PA_API const char *pa_table_text(const pa_table *table, size_t row, size_t column);
PA_API const pa_function *pa_table_function(const pa_table *table, size_t row, size_t column);

/* Whether the cell was worked out rather than measured. */
PA_API bool pa_table_is_estimate(const pa_table *table, size_t row, size_t column);

#endif
