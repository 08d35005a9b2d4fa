/* Putting a table's rows in their order. One of these ends the building of every table. */
#ifndef PA_TABLE_ORDER_H
#define PA_TABLE_ORDER_H

#include "table/sort_keys.h"

/* Sorts the rows and shows the first `most`. Ties keep the order of adding. */
bool pa_table_order_list(pa_table *table, const pa_sort_keys *keys, size_t most);

/* Puts each row after its parent, with siblings sorted and a rest row last. `parents` holds a row
 * or PA_NONE for each row. Only the first `most_top_rows` and what is under them are shown. */
bool pa_table_order_tree(pa_table *table, const pa_sort_keys *keys, const uint32_t *parents,
                         size_t most_top_rows);

#endif
