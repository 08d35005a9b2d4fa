/* Adding one profile's contents to another's, whatever kinds of evidence they hold. */
#ifndef PA_MODEL_APPEND_H
#define PA_MODEL_APPEND_H

#include "model/merge.h"

/* The caller has settled `into->evidence`. `rename` may be NULL. */
bool pa_profile_append(pa_profile *into, const pa_profile *from, pa_rename_fn *rename,
                       void *context);

#endif
