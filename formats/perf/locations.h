/* From an address in a process to the profile's frames. Each place in the code is resolved once. */
#ifndef PA_PERF_LOCATIONS_H
#define PA_PERF_LOCATIONS_H

#include "base/buffer.h"
#include "perf/processes.h"

typedef struct pa_perf_location {
    pa_perf_object *object;
    uint64_t offset;
    bool is_return; /* the address follows a call, and it is the call that counts */
    bool named;
    uint32_t first_frame, frame_count; /* in `frames`, outermost first; more than 1 by inlining */
} pa_perf_location;

typedef struct pa_perf_recent {
    uint64_t address;
    uint32_t context; /* the space's version, is_return and a bit that marks the entry as used */
    uint32_t location;
} pa_perf_recent;

/* Strings are compared by address, which spares demangling a name for each place in its code. */
typedef struct pa_perf_known_function {
    const char *symbol, *file, *object;
    uint32_t line, function;
} pa_perf_known_function;

enum {
    PA_PERF_RECENT_BITS = 15
};

/* Set `processes` and zero the rest. */
typedef struct pa_perf_locations {
    pa_perf_processes *processes;
    PA_ARRAY(pa_perf_location) list;
    pa_index index;
    pa_ids frames;
    PA_ARRAY(pa_perf_known_function) functions;
    pa_index function_index;
    pa_perf_source_frames scopes;
    pa_buffer name;
    pa_perf_recent recent[1 << PA_PERF_RECENT_BITS];
} pa_perf_locations;

/* These give a location's id, or PA_NONE on failure. */
uint32_t pa_perf_locate_in_object(pa_perf_locations *locations, pa_perf_object *object,
                                  uint64_t offset, bool is_return);
uint32_t pa_perf_locate_anew(pa_perf_locations *locations, const pa_perf_space *space,
                             uint64_t address, bool is_return);

static inline uint32_t pa_perf_locate(pa_perf_locations *locations, const pa_perf_space *space,
                                      uint64_t address, bool is_return) {
    bool is_kernel = space == &locations->processes->kernel;
    uint32_t context =
        space->version << 3 | (uint32_t)is_kernel << 2 | (uint32_t)is_return << 1 | 1;
    pa_perf_recent *recent =
        &locations
             ->recent[pa_hash_mix((uint64_t)context << 32, address) >> (64 - PA_PERF_RECENT_BITS)];
    if (recent->address != address || recent->context != context)
        *recent = (pa_perf_recent){address, context,
                                   pa_perf_locate_anew(locations, space, address, is_return)};
    return recent->location;
}

/* The function that the location's code belongs to, leaving inlining aside. The pointer lasts
 * until the next location is added. */
const pa_function *pa_perf_function_of(const pa_perf_locations *locations, uint32_t location);

void pa_perf_locations_free(pa_perf_locations *locations);

#endif
