/* Estimated stacks for a profile that has only totals. */
#ifndef PA_FORMATS_UNFOLD_H
#define PA_FORMATS_UNFOLD_H

#include "model/profile.h"

#define PA_PRUNED_NAME "[pruned frames]"

/* Adds stacks in which each function has its recorded self cost. The profile may gain a function
 * called PA_PRUNED_NAME. */
bool pa_unfold_totals(pa_profile *profile, uint32_t metric, pa_stacks *stacks, bool *was_pruned);

/* Adds a stack of one frame, unless the weight is 0 or unknown. */
bool pa_add_lone_frame(pa_stacks *stacks, pa_frame frame, uint32_t metric, double weight);

#endif
