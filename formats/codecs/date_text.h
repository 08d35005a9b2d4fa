/* Dates and times of day in their usual spellings. */
#ifndef PA_FORMATS_DATE_TEXT_H
#define PA_FORMATS_DATE_TEXT_H

#include <stdint.h>

#include "base/slice.h"

/* What the text says. Whether the date exists is not checked. */
typedef struct pa_date_text {
    bool has_date, has_clock, has_zone;
    bool may_swap;     /* as in 01/02/2024, which is given here with the month first */
    bool lacks_hours;  /* as in 14:37.1, which is how spreadsheets show a time with a fraction */
    bool may_be_short; /* as in 14:37, which is given here as hours and minutes */
    bool odd_zone;     /* it names a zone that is unknown, or that several places use */
    int year, month, day;
    int64_t clock; /* nanoseconds from midnight; without a date it may pass 24 hours */
    int zone;      /* minutes east of UTC */
} pa_date_text;

bool pa_parse_date_text(pa_slice text, pa_date_text *date);

#endif
