/* Accepting an options struct from a caller built against any version of the headers. */
#ifndef PA_BASE_OPTIONS_H
#define PA_BASE_OPTIONS_H

#include "analysis/common.h"

/* Fills `ours` from `theirs`, which starts with its own size as a uint64_t or is NULL. Fields that
 * the caller lacks become zero. Fields that this library lacks must be zero. */
bool pa_options_adopt(void *ours, size_t our_size, const void *theirs, pa_error *err);

#endif
