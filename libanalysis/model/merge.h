/* Putting profiles together. */
#ifndef PA_MODEL_MERGE_H
#define PA_MODEL_MERGE_H

#include "model/profile.h"

/* Adds `from` to `into`. Metrics add where name, unit and clock agree, and otherwise stay side by
 * side. Detail that only one of the two has is dropped from it, with a warning. */
bool pa_profile_merge(pa_profile *into, pa_profile *from);

/* May change a function, whose strings need only last until the next call. */
typedef bool pa_rename_fn(void *context, pa_function *function);

/* A copy in which `rename`, if given, has changed the functions. Those that became equal are one.
 * NULL on failure. */
pa_profile *pa_profile_copy(const pa_profile *from, pa_rename_fn *rename, void *context);

#endif
