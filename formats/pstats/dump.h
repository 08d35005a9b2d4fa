/* A pstats dump is read in two steps: its entries as stored, then what its producer meant. */
#ifndef PA_FORMATS_PSTATS_DUMP_H
#define PA_FORMATS_PSTATS_DUMP_H

#include "reader.h"

/* What the entries showed of their producer. */
typedef struct pa_pstats_traits {
    bool sampled;         /* has the "__sampled__" entry of Python 3.15's sampler */
    bool bare_edges;      /* an edge is one number, kept as its count of calls */
    bool negative_counts; /* pyinstrument writes -1 */
} pa_pstats_traits;

/* Fills the profile's totals, in metric 0, taking the counts to be in cProfile's order. */
bool pa_pstats_read_entries(pa_reading *reading, pa_pstats_traits *traits);

/* Turns the sampler's entries, which are lines and samples, into functions and times. */
bool pa_pstats_interpret_samples(pa_reading *reading);

#endif
