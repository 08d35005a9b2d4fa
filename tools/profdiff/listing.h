/* The rows that people want to see, as cells of printable text. */
#ifndef PROFDIFF_LISTING_H
#define PROFDIFF_LISTING_H

#include "profdiff/report.h"

typedef enum listed_column {
    LISTED_BEFORE,
    LISTED_AFTER,
    LISTED_CHANGE,
    LISTED_RELATIVE,
    LISTED_CORRECTED, /* that, at the base's machine speed */
    LISTED_CUMULATIVE,
    LISTED_CALLS,
    LISTED_STATUS, /* the first that is not a figure */
    LISTED_NAME,
    LISTED_PLACE,
    LISTED_COLUMN_COUNT
} listed_column;

typedef struct listed_row {
    text cells[LISTED_COLUMN_COUNT];
    bool fails, improved;
} listed_row;

typedef struct listing {
    listed_row *rows; /* the headings, then the rows */
    size_t count;
    size_t widths[LISTED_COLUMN_COUNT]; /* 0 for a column that is empty */
    text rest;                          /* what was left out, in words; may be empty */
} listing;

listing listing_of(const report *self);
void listing_free(listing *list);

#endif
