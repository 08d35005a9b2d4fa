/* The hash by which a linker names one build of a binary. */
#ifndef PA_PERF_BUILD_ID_H
#define PA_PERF_BUILD_ID_H

#include <stdint.h>

#include "base/slice.h"

/* Cut or padded with zeros to 20 bytes, as perf stores it. The length is 0 where there is none. */
typedef struct pa_perf_build_id {
    uint8_t bytes[20];
    uint8_t length;
} pa_perf_build_id;

static inline pa_perf_build_id pa_perf_build_id_of(pa_slice bytes) {
    pa_perf_build_id id = {0};
    id.length = (uint8_t)(bytes.length < sizeof id.bytes ? bytes.length : sizeof id.bytes);
    memcpy(id.bytes, bytes.at, id.length);
    return id;
}

/* The lengths take no part, because older versions of perf did not store them. */
static inline bool pa_perf_same_build(const pa_perf_build_id *a, const pa_perf_build_id *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

#endif
