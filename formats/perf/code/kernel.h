/* Finding the symbols of the kernel that a recording was made on. */
#ifndef PA_PERF_KERNEL_H
#define PA_PERF_KERNEL_H

#include "perf/code/lists.h"
#include "perf/recording.h"

#define PA_PERF_KERNEL_PATH "[kernel.kallsyms]"

/* Whether the recording names this machine and the release of its running kernel. */
bool pa_perf_was_recorded_here(const pa_perf_recording *recording);

/* Leaves the list empty where none is found. Fails if the options name one that cannot be read. */
bool pa_perf_find_kallsyms(const pa_perf_recording *recording, const pa_perf_build_id *id,
                           pa_perf_anchor anchor, pa_perf_kallsyms *kallsyms);

#endif
