/* How a recording starts, in either byte order. */
#ifndef PA_PERF_MAGIC_H
#define PA_PERF_MAGIC_H

#include "reader.h"

static inline bool pa_perf_has_magic(pa_slice head) {
    return pa_slice_starts(head, "PERFILE2") || pa_slice_starts(head, "2ELIFREP");
}

static inline pa_fit pa_perf_probe(pa_slice head) {
    return pa_perf_has_magic(head) ? PA_FIT_CERTAIN : PA_FIT_NONE;
}

#endif
