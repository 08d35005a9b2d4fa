/* The one check that follows every reader. */
#ifndef PA_MODEL_FINISH_H
#define PA_MODEL_FINISH_H

#include "model/profile.h"

/* Works out the totals that the reader did not state, and warns where the figures of `path`
 * contradict each other. They stay as stored. */
bool pa_profile_finish(pa_profile *profile, const char *path, pa_error *err);

/* Moves the start to the earliest time that the profile holds. */
void pa_profile_restart(pa_profile *profile);

#endif
