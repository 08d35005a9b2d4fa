/* A dump's keys become functions in batches, so that the cache misses of their lookups overlap.
 * Until then a key has a number of its own, and equal keys may have different ones. */
#ifndef PA_FORMATS_PSTATS_KEYS_H
#define PA_FORMATS_PSTATS_KEYS_H

#include "model/profile.h"

typedef struct pa_pstats_entry {
    uint32_t key;
    pa_figures figures;
} pa_pstats_entry;

/* Set the profile and zero the rest. */
typedef struct pa_pstats_keys {
    pa_profile *profile;
    pa_ids function_of_key;
    PA_ARRAY(pa_function) waiting_keys;
    PA_ARRAY(pa_pstats_entry) waiting_entries;
} pa_pstats_keys;

/* The key's number, or PA_NONE on failure. Its strings must be interned. */
uint32_t pa_pstats_add_key(pa_pstats_keys *keys, pa_function key);
bool pa_pstats_add_entry(pa_pstats_keys *keys, uint32_t key, pa_figures figures);

/* Adds what still waits, and turns the profile's arcs from numbers of keys into functions. */
bool pa_pstats_keys_finish(pa_pstats_keys *keys);
void pa_pstats_keys_free(pa_pstats_keys *keys);

#endif
