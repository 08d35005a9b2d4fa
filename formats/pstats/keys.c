#include "pstats/keys.h"

#include "base/prefetch.h"

enum {
    BATCH_SIZE = 64
};

static void prefetch_functions(const pa_pstats_keys *keys) {
    const pa_profile *profile = keys->profile;
    for (size_t i = 0; i < keys->waiting_keys.count; i++) {
        uint32_t hash = pa_hash_function(&keys->waiting_keys.items[i]);
        uint32_t id = pa_index_guess(&profile->function_index, hash);
        if (id == PA_NONE)
            continue;
        pa_prefetch(&profile->functions.items[id].name);
        pa_prefetch(&profile->functions.items[id].id);
        if (id < profile->totals.functions.flags.count) {
            pa_prefetch(&profile->totals.functions.flags.items[id]);
            pa_prefetch(&profile->totals.functions.calls.items[id]);
            pa_prefetch(&profile->totals.functions.costs.items[0].items[id]);
        }
    }
}

static bool add_waiting(pa_pstats_keys *keys) {
    pa_profile *profile = keys->profile;
    prefetch_functions(keys);
    for (size_t i = 0; i < keys->waiting_keys.count; i++) {
        uint32_t id = pa_profile_function(profile, keys->waiting_keys.items[i]);
        if (id == PA_NONE || !pa_array_push(&keys->function_of_key, id))
            return false;
    }
    if (!pa_profile_fit_totals(profile))
        return false;
    for (size_t i = 0; i < keys->waiting_entries.count; i++) {
        const pa_pstats_entry *entry = &keys->waiting_entries.items[i];
        pa_ledger_add(&profile->totals.functions, 0, keys->function_of_key.items[entry->key],
                      entry->figures);
    }
    keys->waiting_keys.count = keys->waiting_entries.count = 0;
    return true;
}

uint32_t pa_pstats_add_key(pa_pstats_keys *keys, pa_function key) {
    uint32_t number = (uint32_t)(keys->function_of_key.count + keys->waiting_keys.count);
    pa_index_prefetch(&keys->profile->function_index, pa_hash_function(&key));
    return pa_array_push(&keys->waiting_keys, key) ? number : PA_NONE;
}

bool pa_pstats_add_entry(pa_pstats_keys *keys, uint32_t key, pa_figures figures) {
    return pa_array_push(&keys->waiting_entries, (pa_pstats_entry){key, figures}) &&
           (keys->waiting_entries.count < BATCH_SIZE || add_waiting(keys));
}

bool pa_pstats_keys_finish(pa_pstats_keys *keys) {
    if (!add_waiting(keys))
        return false;
    const uint32_t *function_of = keys->function_of_key.items;
    pa_totals *totals = &keys->profile->totals;
    for (size_t edge = 0; edge < totals->arcs.count; edge++) {
        pa_arc *arc = &totals->arcs.items[edge];
        *arc = (pa_arc){function_of[arc->from], function_of[arc->to]};
    }
    return true;
}

void pa_pstats_keys_free(pa_pstats_keys *keys) {
    pa_array_free(&keys->function_of_key);
    pa_array_free(&keys->waiting_keys);
    pa_array_free(&keys->waiting_entries);
}
