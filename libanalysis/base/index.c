#include "base/index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_SLOT_COUNT = 64
};

const char pa_hash_anchor = 0;

uint32_t pa_hash_bytes(pa_slice bytes) {
    return (uint32_t)XXH3_64bits_withSeed(bytes.at, bytes.length, pa_hash_seed());
}

uint64_t pa_digest(uint64_t digest, pa_slice more) {
    digest = (digest ^ (uint32_t)XXH3_64bits(more.at, more.length)) * PA_HASH_FACTOR;
    return digest ^ (digest >> 32);
}

static void place(pa_index *index, pa_index_slot slot) {
    uint32_t position = slot.hash & index->mask;
    while (index->slots[position].id_plus_one)
        position = (position + 1) & index->mask;
    index->slots[position] = slot;
}

static bool grow(pa_index *index) {
    if (index->mask > UINT32_MAX / 4)
        return false;
    size_t old_count = index->slots ? (size_t)index->mask + 1 : 0;
    size_t new_count = old_count ? old_count * 2 : FIRST_SLOT_COUNT;
    pa_index bigger = {calloc(new_count, sizeof *bigger.slots), (uint32_t)(new_count - 1),
                       index->count};
    if (!bigger.slots)
        return false;
    for (size_t i = 0; i < old_count; i++)
        if (index->slots[i].id_plus_one)
            place(&bigger, index->slots[i]);
    free(index->slots);
    *index = bigger;
    return true;
}

bool pa_index_add(pa_index *index, uint32_t hash, uint32_t id) {
    bool crowded = !index->slots || index->count >= index->mask / 8 * 5;
    if (crowded && !grow(index))
        return false;
    place(index, (pa_index_slot){hash, id + 1});
    index->count++;
    return true;
}

void pa_index_free(pa_index *index) {
    free(index->slots);
    *index = (pa_index){0};
}
