/* What a recording lacks, counted while it is read and then told to the user. */
#ifndef PA_PERF_LOSSES_H
#define PA_PERF_LOSSES_H

#include "perf/chain.h"

typedef struct pa_perf_losses {
    uint64_t samples; /* that were read */
    uint64_t endings[PA_PERF_ENDINGS];
    uint64_t lost_records, lost_samples, throttlings;
    uint64_t late_records; /* that came after later ones had to be applied */
} pa_perf_losses;

void pa_perf_count_chain(pa_perf_losses *losses, const pa_perf_locations *locations,
                         const pa_perf_chain *chain);

/* Takes in the kernel's reports of losses, and passes over other records. */
void pa_perf_count_record(pa_perf_losses *losses, pa_perf_record record);

bool pa_perf_report_losses(const pa_perf_losses *losses, const pa_perf_objects *objects);

#endif
