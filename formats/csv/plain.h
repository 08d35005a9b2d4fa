/* The cells that are plainly numbers, such as "12.5" or "85 %", read in one pass over the sheet.
 * They are nearly all of a long log, and the questions about a column then concern only its other
 * cells.
 */
#ifndef PA_FORMATS_CSV_PLAIN_H
#define PA_FORMATS_CSV_PLAIN_H

#include "csv/sheet.h"

/* What the cells say about the decimal mark. */
typedef struct pa_mark_votes {
    size_t point, comma;
    uint32_t doubtful_row; /* the first that reads either way, like 1.234 */
} pa_mark_votes;

typedef struct pa_plain_column {
    double *of_row; /* with '.' as the decimal mark; NaN for other cells. NULL if all are. */
    size_t count;
    pa_slice suffix; /* that follows each of the numbers; it may be empty */
    pa_slice unit;   /* in that suffix */
    pa_mark_votes votes;
} pa_plain_column;

/* Sets the sheet's `plain` columns. */
bool pa_read_plain_cells(pa_sheet *sheet);
void pa_free_plain_cells(pa_sheet *sheet);

pa_plain_column pa_plain_cells(const pa_sheet *sheet, uint32_t column);

/* The caller frees `of_row`. From then on the column counts as having no plain cells. */
pa_plain_column pa_take_plain_cells(pa_sheet *sheet, uint32_t column);

#endif
