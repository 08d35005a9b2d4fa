/* The numbers in a column. */
#ifndef PA_FORMATS_CSV_VALUES_H
#define PA_FORMATS_CSV_VALUES_H

#include "csv/sheet.h"

typedef struct pa_values {
    double *of_row;   /* NaN for a gap; the caller frees it, also after a failure */
    const char *unit; /* NULL where unknown; it lasts as long as the profile */
    size_t known;
} pa_values;

/* Whether there are numbers, and no more cells of other text than of those. */
bool pa_column_is_numeric(const pa_sheet *sheet, uint32_t column);

/* `measure` is for the cells that have no unit of their own. */
bool pa_read_values(pa_sheet *sheet, uint32_t column, pa_measure measure, pa_values *values);

#endif
