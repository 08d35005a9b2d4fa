/* The cells that name an item, for programs. */
#ifndef PROFDB_ROWS_H
#define PROFDB_ROWS_H

#include "history/phrases.h"
#include "profdb/grid.h"

#define ITEM_KEYS "label", "view", "metric", "unit", "name", "file", "line", "object", "source"

/* `item` may be one of the PA_ITEM_ stand-ins. */
void add_item_cells(grid *g, const trend *t, size_t item);

/* --view and --metric. Their settings are a run_scope. */
extern const option measure_options[];

#endif
