/* A hash index over items that live in the caller's own array. It stores only hashes and ids, so
 * the caller compares the keys:
 *
 *     pa_probe probe = pa_index_probe(&index, hash);
 *     for (uint32_t id; (id = pa_probe_next(&probe)) != PA_NONE;)
 *         if (same(&items[id], key))
 *             return id;
 *
 * A zeroed index is empty. */
#ifndef PA_BASE_INDEX_H
#define PA_BASE_INDEX_H

#include "base/array.h"
#include "base/slice.h"

#define PA_HASH_FACTOR 0x9E3779B97F4A7C15U

typedef struct pa_index_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* 0 in an empty slot */
} pa_index_slot;

typedef struct pa_index {
    pa_index_slot *slots;
    uint32_t mask, count;
} pa_index;

typedef struct pa_probe {
    const pa_index *index;
    uint32_t hash, position;
} pa_probe;

/* Hashes differ from run to run, so that no file can be made to collide in an index. Nothing that
 * is shown may depend on them. The seed is where the system happened to load the library. */
extern const char pa_hash_anchor;

static inline uint64_t pa_hash_seed(void) {
    return (uintptr_t)&pa_hash_anchor * 0xD6E8FEB86659FD93U;
}

uint32_t pa_hash_bytes(pa_slice bytes);

/* Both halves of the product count. The lower alone would carry no high bit of a value down. */
static inline uint64_t pa_hash_mix(uint64_t state, uint64_t value) {
    uint64_t mixed = state ^ value ^ pa_hash_seed();
#ifdef __SIZEOF_INT128__
    __extension__ unsigned __int128 product = (unsigned __int128)mixed * PA_HASH_FACTOR;
    mixed = (uint64_t)product ^ (uint64_t)(product >> 64);
#else
    mixed = mixed * PA_HASH_FACTOR ^ (mixed >> 32) * PA_HASH_FACTOR >> 16;
#endif
    return mixed ^ (mixed >> 32);
}

static inline uint32_t pa_hash_pair(uint32_t first, uint32_t second) {
    return (uint32_t)pa_hash_mix(pa_hash_mix(0, (uint64_t)first << 32 | second), 0);
}

/* The same in every run and release, for what is shown or stored. It starts from 0. */
uint64_t pa_digest(uint64_t digest, pa_slice more);

static inline pa_probe pa_index_probe(const pa_index *index, uint32_t hash) {
    return (pa_probe){index, hash, hash};
}

/* The next id that was added under the probe's hash, or PA_NONE. */
static inline uint32_t pa_probe_next(pa_probe *probe) {
    if (!probe->index->slots)
        return PA_NONE;
    for (;;) {
        pa_index_slot slot = probe->index->slots[probe->position++ & probe->index->mask];
        if (slot.id_plus_one == 0 || slot.hash == probe->hash)
            return slot.id_plus_one - 1;
    }
}

bool pa_index_add(pa_index *index, uint32_t hash, uint32_t id);
void pa_index_free(pa_index *index);

#endif
