/* From a sample's locations to a stack. */
#ifndef PA_FORMATS_PPROF_LOCATIONS_H
#define PA_FORMATS_PPROF_LOCATIONS_H

#include "base/pattern.h"
#include "pprof/tables.h"

/* The frames at one address: more than one where calls were inlined. */
typedef struct pa_pprof_location {
    uint32_t first, count; /* a run in `frames`, from the innermost; empty until resolved */
    uint32_t outermost;    /* the last of them, at hand because it is mostly the only one */
    enum {
        PA_PPROF_KEPT,
        PA_PPROF_DROPPED, /* drop_frames matches its outermost frame */
        PA_PPROF_TRIMMED, /* it matches an inlined one, which is gone with those inside it */
    } fate;
} pa_pprof_location;

typedef struct pa_pprof_locations {
    pa_pprof *file;
    pa_pattern *drop, *keep;
    pa_pprof_location *resolved; /* by place in the table, and then one for a missing location */
    pa_ids frames;
} pa_pprof_locations;

bool pa_pprof_locations_open(pa_pprof_locations *locations, pa_pprof *file);
void pa_pprof_locations_close(pa_pprof_locations *locations);

/* Appends the frames, outermost first, of location ids that run from the leaf. */
bool pa_pprof_stack(pa_pprof_locations *locations, const uint64_t *ids, size_t count,
                    pa_ids *stack);

#endif
