/* From an address in a process to the profile's frames. Each place in the code is resolved once. */
#ifndef PA_PERF_LOCATIONS_H
#define PA_PERF_LOCATIONS_H

#include "base/buffer.h"
#include "perf/processes.h"

typedef struct pa_perf_location {
    pa_perf_object *object;
    uint64_t offset;
    bool is_return;
    uint32_t first_inlined;
} pa_perf_location;

/* What every sample needs of a location. Kept apart and small, it stays in the cache. */
typedef struct pa_perf_naming {
    uint32_t frame;
    uint32_t inlined_count : 31; /* further frames, outermost first, from `first_inlined` on */
    uint32_t named : 1;
} pa_perf_naming;

typedef enum pa_perf_address_kind {
    PA_PERF_RETURN_ADDRESS, /* it follows a call, and it is the call that counts */
    PA_PERF_EXACT_ADDRESS,
    /* Samples fall on any instruction. Where only the name is wanted, one location stands for all
     * the addresses that are named alike, which keeps the locations few. */
    PA_PERF_NAMED_ADDRESS,
} pa_perf_address_kind;

typedef struct pa_perf_likeness {
    const pa_perf_object *object;
    const char *symbol, *file;
    uint32_t scope, location;
} pa_perf_likeness;

typedef struct pa_perf_recent {
    uint64_t address;
    uint32_t context; /* the space's version, the address's kind and a bit that marks it as used */
    uint32_t location;
} pa_perf_recent;

/* Strings are compared by address, which spares demangling a name for each place in its code. */
typedef struct pa_perf_known_function {
    const char *symbol, *file, *object;
    uint32_t line, function;
} pa_perf_known_function;

enum {
    PA_PERF_RECENT_BITS = 15,
    PA_PERF_NAMED_BITS = 12
};

/* Set `processes` and zero the rest. */
typedef struct pa_perf_locations {
    pa_perf_processes *processes;
    PA_ARRAY(pa_perf_location) list;
    PA_ARRAY(pa_perf_naming) namings; /* by location */
    pa_index index;
    PA_ARRAY(pa_perf_likeness) likenesses;
    pa_index likeness_index;
    pa_ids inlined_frames;
    PA_ARRAY(pa_perf_known_function) functions;
    pa_index function_index;
    pa_perf_source_frames scopes;
    pa_buffer name;
    pa_perf_recent recent[1 << PA_PERF_RECENT_BITS];
    pa_perf_recent recent_named[1 << PA_PERF_NAMED_BITS]; /* apart, as they would crowd those out */
} pa_perf_locations;

/* These give a location's id, or PA_NONE on failure. */
uint32_t pa_perf_locate_in_object(pa_perf_locations *locations, pa_perf_object *object,
                                  uint64_t offset, pa_perf_address_kind kind);
uint32_t pa_perf_locate_anew(pa_perf_locations *locations, const pa_perf_space *space,
                             uint64_t address, pa_perf_address_kind kind);

static inline uint32_t pa_perf_locate(pa_perf_locations *locations, const pa_perf_space *space,
                                      uint64_t address, pa_perf_address_kind kind) {
    bool is_kernel = space == &locations->processes->kernel;
    uint32_t context = space->version << 4 | (uint32_t)kind << 2 | (uint32_t)is_kernel << 1 | 1;
    /* A collision costs one lookup here, so this needs no seed. */
    uint64_t hash = ((uint64_t)context << 32 ^ address) * PA_HASH_FACTOR;
    pa_perf_recent *recent = kind == PA_PERF_NAMED_ADDRESS
                                 ? &locations->recent_named[hash >> (64 - PA_PERF_NAMED_BITS)]
                                 : &locations->recent[hash >> (64 - PA_PERF_RECENT_BITS)];
    if (recent->address != address || recent->context != context)
        *recent = (pa_perf_recent){address, context,
                                   pa_perf_locate_anew(locations, space, address, kind)};
    return recent->location;
}

/* Appends the frames, outermost first, of a chain of locations that starts at the leaf. */
bool pa_perf_append_frames(const pa_perf_locations *locations, const pa_ids *chain, pa_ids *frames);

/* The function that the location's code belongs to, leaving inlining aside. The pointer lasts
 * until the next location is added. */
const pa_function *pa_perf_function_of(const pa_perf_locations *locations, uint32_t location);

void pa_perf_locations_free(pa_perf_locations *locations);

#endif
