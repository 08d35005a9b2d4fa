/* Asking the library for the table of each sheet. */
#ifndef PROF2XLSX_TABLES_H
#define PROF2XLSX_TABLES_H

#include "prof2xlsx/runs.h"

/* Gives the run a table for each sheet that is wanted and that its profile supports. */
void make_tables(run *self, const request *asked);

#endif
