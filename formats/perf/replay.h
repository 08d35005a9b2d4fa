/* Applies the kernel's records in the order of time, and adds their samples to the profile. */
#ifndef PA_PERF_REPLAY_H
#define PA_PERF_REPLAY_H

#include "perf/losses.h"

typedef struct pa_perf_replay pa_perf_replay;

/* NULL on failure. */
pa_perf_replay *pa_perf_replay_new(pa_perf_recording *recording);

pa_perf_losses *pa_perf_replay_losses(pa_perf_replay *replay);

/* A pa_perf_deliver_fn, whose context is the replay. */
bool pa_perf_replay_record(void *context, const pa_perf_record *record);

/* Completes the profile. Fails if there was no sample. */
bool pa_perf_replay_finish(pa_perf_replay *replay);

void pa_perf_replay_free(pa_perf_replay *replay);

#endif
