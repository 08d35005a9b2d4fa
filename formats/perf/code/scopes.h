/* What debug information says of an address: the functions inlined there, and their lines. */
#ifndef PA_PERF_SCOPES_H
#define PA_PERF_SCOPES_H

#include <elfutils/libdw.h>

#include "model/profile.h"
#include "perf/code/ranges.h"

/* An index that grows by a compilation unit at a time. A zeroed one is empty. */
typedef struct pa_perf_scopes {
    bool listed_units;
    PA_ARRAY(struct pa_perf_unit) units;
    pa_perf_ranges unit_ranges;
} pa_perf_scopes;

typedef struct pa_perf_source_frame {
    const char *name; /* mangled; it lasts as long as the debug information, and may be NULL */
    const char *file; /* interned. This and the lines are known only where they were looked up. */
    uint32_t first_line, line;
} pa_perf_source_frame;

typedef PA_ARRAY(pa_perf_source_frame) pa_perf_source_frames;

/* Replaces `frames` by those at an address, innermost first. The last is not an inlined one. */
bool pa_perf_find_scopes(pa_perf_scopes *scopes, Dwarf *dwarf, uint64_t address, bool with_source,
                         pa_profile *profile, pa_perf_source_frames *frames);

void pa_perf_scopes_free(pa_perf_scopes *scopes);

#endif
