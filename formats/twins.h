/* Some producers write one run twice, as two files side by side. Adding those up would double it.
 */
#ifndef PA_FORMATS_TWINS_H
#define PA_FORMATS_TWINS_H

#include "base/buffer.h"
#include "model/profile.h"

/* Fills the empty buffer with the path of a better record of the same run, if the file's name says
 * that there may be one and it exists. False when memory is short. */
bool pa_find_better_twin(const char *path, pa_buffer *better);

/* For twins that were renamed, and so were both read: warns of a folder that gave both formats. */
bool pa_warn_of_twins(pa_profile *profile);

#endif
