/* The names of perf's events, which must give the same metrics from a recording and from its text.
 */
#ifndef PA_FORMATS_PERF_EVENT_NAME_H
#define PA_FORMATS_PERF_EVENT_NAME_H

#include "base/slice.h"

/* Without what says only how to sample. "cycles:u" and "cycles/period=9/u" give "cycles", and
 * "cpu_core/cycles/u" gives "cpu_core/cycles/". */
pa_slice pa_without_perf_modifiers(pa_slice event);

#endif
