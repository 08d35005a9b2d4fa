/* What debug information says of an address: the functions inlined there, and their lines. */
#ifndef PA_PERF_SCOPES_H
#define PA_PERF_SCOPES_H

#include "model/profile.h"
#include "perf/code/dwarf_index.h"

typedef struct pa_perf_source_frame {
    const char *name; /* of an inlined function, mangled; it lasts as long as the Dwarf */
    const char *file; /* interned. This and the lines are known only where they were looked up. */
    uint32_t first_line, line;
} pa_perf_source_frame;

typedef PA_ARRAY(pa_perf_source_frame) pa_perf_source_frames;

/* Replaces `frames` by those at an address, innermost first. The last is not an inlined one. */
bool pa_perf_find_scopes(pa_perf_dwarf_index *index, Dwarf *dwarf, uint64_t address,
                         bool with_source, pa_profile *profile, pa_perf_source_frames *frames);

#endif
