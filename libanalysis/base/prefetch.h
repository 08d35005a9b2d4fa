/* Asking for memory ahead of its use, so that several cache misses are waited for at once. */
#ifndef PA_BASE_PREFETCH_H
#define PA_BASE_PREFETCH_H

#include "base/index.h"

/* The address need not be valid. */
static inline void pa_prefetch(const void *address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#else
    (void)address;
#endif
}

/* Pointer arithmetic would be undefined beyond the object, or without one. */
static inline void pa_prefetch_beyond(const void *address, size_t distance) {
    pa_prefetch((const void *)((uintptr_t)address + distance)); /* NOLINT: never dereferenced */
}

static inline void pa_index_prefetch(const pa_index *index, uint32_t hash) {
    if (index->slots)
        pa_prefetch(&index->slots[hash & index->mask]);
}

/* The id that a lookup of this hash will try first, or PA_NONE. */
static inline uint32_t pa_index_guess(const pa_index *index, uint32_t hash) {
    pa_probe probe = pa_index_probe(index, hash);
    return pa_probe_next(&probe);
}

#endif
