/* A sample's stack, from whichever of its fields hold parts of it. */
#ifndef PA_PERF_CHAIN_H
#define PA_PERF_CHAIN_H

#include "perf/unwind.h"

typedef struct pa_perf_chain {
    pa_ids locations; /* leaf first */
    pa_perf_ending ending;
    uint64_t cookie; /* if not 0, the user's frames come in a later record that repeats it */
} pa_perf_chain;

/* Replaces the chain. `space` is that of the sample's process. */
bool pa_perf_chain_of_sample(pa_perf_unwinder *unwinder, const pa_perf_sample *sample,
                             const pa_perf_space *space, pa_perf_chain *chain);

/* Appends the user's frames that came later. */
bool pa_perf_complete_chain(pa_perf_locations *locations, pa_perf_cursor addresses,
                            const pa_perf_space *space, pa_perf_chain *chain);

#endif
