/* Sheets with a column for each run. */
#ifndef PROF2XLSX_SIDE_BY_SIDE_H
#define PROF2XLSX_SIDE_BY_SIDE_H

#include "prof2xlsx/summary.h"

/* Adds a sheet for each figure of the view that some run knows. */
void write_side_by_side(book *file, const runs *all, sheet_id id, contents *list);

#endif
