/* Parts: what other instruments measured during a trace's run. A function profile covers the same
 * seconds as the blocks around it, so it cannot be added to them, and stays a profile of its own.
 */
#ifndef PA_MODEL_PARTS_H
#define PA_MODEL_PARTS_H

#include "base/buffer.h"
#include "model/profile.h"

/* The name of the profile that holds the parts. */
#define PA_MAIN_PART "blocks"

const char *pa_part_name(pa_part part);

/* PA_PART_COUNT for any other name. */
pa_part pa_part_named(const char *name);

/* Merges `added` into the part, and uses it up, even on failure. */
bool pa_profile_add_part(pa_profile *profile, pa_part part, pa_profile *added);

bool pa_profile_has_parts(const pa_profile *profile);
bool pa_profile_has_only_blocks(const pa_profile *profile);

/* The part, or else the profile itself, that best answers a question which needs any of this
 * evidence, and the metric unless that is NULL. */
const pa_profile *pa_profile_choose_part(const pa_profile *profile, uint32_t needs_any,
                                         const char *metric);

/* Appends the names of all that the profile holds besides `chosen`, with commas between. */
bool pa_name_other_parts(const pa_profile *profile, const pa_profile *chosen, pa_buffer *names);

/* What was lost from the file may have been lost from any part of it. */
bool pa_inherit_losses(pa_warnings *warnings, const pa_profile *profile, const pa_profile *chosen);

#endif
