#include "codecs/text_ids.h"

uint32_t pa_text_ids_find(const pa_text_ids *ids, pa_slice text) {
    pa_probe probe = pa_index_probe(&ids->index, pa_hash_bytes(text));
    for (uint32_t place; (place = pa_probe_next(&probe)) != PA_NONE;) {
        const pa_text_id *entry = &ids->entries.items[place];
        if (pa_slice_equal((pa_slice){entry->text, entry->length}, text))
            return entry->id;
    }
    return PA_NONE;
}

uint32_t pa_text_ids_add(pa_text_ids *ids, pa_slice text, uint32_t id) {
    if (id == PA_NONE || text.length > UINT32_MAX)
        return PA_NONE;
    pa_text_id entry = {pa_arena_text(&ids->arena, text.at, text.length), (uint32_t)text.length,
                        id};
    bool added = entry.text && pa_array_push(&ids->entries, entry) &&
                 pa_index_add(&ids->index, pa_hash_bytes(text), (uint32_t)ids->entries.count - 1);
    return added ? id : PA_NONE;
}

void pa_text_ids_free(pa_text_ids *ids) {
    pa_arena_free(&ids->arena);
    pa_array_free(&ids->entries);
    pa_index_free(&ids->index);
}
