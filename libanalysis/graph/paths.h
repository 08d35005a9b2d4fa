/* The rules of a selection that concern paths. Folders match whole components only. */
#ifndef PA_GRAPH_PATHS_H
#define PA_GRAPH_PATHS_H

#include "graph/selection.h"
#include "model/profile.h"

/* A copy of the profile with prefixes stripped and mapped, by the first rule that fits each path.
 * Functions that become equal are one. NULL on failure. */
pa_profile *pa_rewrite_paths(const pa_profile *profile, const pa_selection *selection);

/* Sets is_mine[id] for each function whose source lies in `folder`, installed packages and the
 * standard library aside, and for each block, which the user named. `profile` has had its paths
 * rewritten. */
bool pa_find_own_code(pa_profile *profile, const pa_selection *selection, const char *folder,
                      bool *is_mine);

#endif
