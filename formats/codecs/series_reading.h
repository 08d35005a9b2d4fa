/* What the readers of utilization logs share. */
#ifndef PA_FORMATS_SERIES_READING_H
#define PA_FORMATS_SERIES_READING_H

#include "model/profile.h"

/* Readies a profile that will hold only series, even if there turn out to be none. */
bool pa_begin_series(pa_profile *profile);

/* An empty series, valid until the next is added, or NULL. Its name is `prefix`, then `name`. */
pa_series *pa_add_series(pa_profile *profile, const char *prefix, pa_slice name, const char *unit,
                         uint32_t track);

#endif
