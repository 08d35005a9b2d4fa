/* The lines view's table: its columns, and how rows become cells. */
#ifndef PA_VIEWS_LINE_TABLE_H
#define PA_VIEWS_LINE_TABLE_H

#include "views/line_rows.h"

enum {
    PA_LINE_COLUMN_COUNT = 17
};

/* Every column that the view can have. A profile of samples has only some. */
extern const pa_column_spec pa_line_columns[PA_LINE_COLUMN_COUNT];

typedef struct pa_line_layout {
    bool is_line_profile;
    bool annotated;      /* whole functions in source order, rather than the top lines */
    bool without_blanks; /* leave out the rows that have no figures */
} pa_line_layout;

/* Fills and orders the table from sorted rows. */
bool pa_fill_line_table(pa_viewing *viewing, const pa_line_rows *rows, pa_line_layout layout);

#endif
