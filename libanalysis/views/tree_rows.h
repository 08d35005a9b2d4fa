/* From a tree source to a table's rows. */
#ifndef PA_VIEWS_TREE_ROWS_H
#define PA_VIEWS_TREE_ROWS_H

#include "graph/tree.h"
#include "views/view.h"

/* No pruning but what the options ask for outright. */
pa_pruning pa_requested_pruning(const pa_viewing *viewing);

/* Grows the tree, then adds its rows and their rest rows in order.
 * Set `top_rows_overlap` if their costs do not add up. */
bool pa_add_tree_rows(pa_viewing *viewing, pa_tree_source *source, const pa_pruning *pruning,
                      bool top_rows_overlap, bool *reached_limit);

#endif
