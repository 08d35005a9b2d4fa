/* Finding the table in delimited text: its separator, its header and its units. */
#ifndef PA_FORMATS_CSV_LAYOUT_H
#define PA_FORMATS_CSV_LAYOUT_H

#include "csv/sheet.h"

/* The table must begin within this many records. */
enum {
    PA_LEADING_RECORDS = 64
};

/* Indexes of records. The first two may be PA_NONE. */
typedef struct pa_layout {
    uint32_t header, units, body;
} pa_layout;

/* Whether the cell is a number, a date or a time, or says that a value is missing. */
bool pa_is_value(pa_slice cell);
bool pa_has_value(const pa_csv_records *records, pa_csv_record record);

bool pa_find_separator(pa_slice head, char *separator);
pa_layout pa_find_layout(const pa_csv_records *records);
pa_heading pa_parse_heading(pa_slice text);

#endif
