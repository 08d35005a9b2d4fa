#include "model/bulk.h"

#include "base/prefetch.h"

enum {
    STRING_FIELDS = 4
};

static void prefetch_strings(const pa_pool *pool, const pa_slice *texts, size_t count) {
    uint32_t hashes[PA_BULK];
    const pa_slice *likely[PA_BULK];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = pa_hash_bytes(texts[i]);
        pa_index_prefetch(&pool->index, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t id = pa_index_guess(&pool->index, hashes[i]);
        likely[i] = id == PA_NONE ? NULL : &pool->strings.items[id];
        pa_prefetch(likely[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (likely[i]) {
            pa_prefetch(likely[i]->at);
            pa_prefetch(pa_slice_end(*likely[i]));
        }
}

bool pa_profile_strings(pa_profile *profile, const pa_slice *texts, size_t count,
                        const char **interned) {
    prefetch_strings(&profile->strings, texts, count);
    for (size_t i = 0; i < count; i++) {
        interned[i] = pa_profile_string(profile, texts[i]);
        if (!interned[i])
            return false;
    }
    return true;
}

bool pa_profile_functions(pa_profile *profile, const pa_function *functions, size_t count,
                          uint32_t *ids) {
    uint32_t hashes[PA_BULK];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = pa_hash_function(&functions[i]);
        pa_index_prefetch(&profile->function_index, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t likely = pa_index_guess(&profile->function_index, hashes[i]);
        if (likely != PA_NONE) {
            pa_prefetch(&profile->functions.items[likely].name);
            pa_prefetch(&profile->functions.items[likely].id);
        }
    }
    for (size_t i = 0; i < count; i++) {
        ids[i] = functions[i].name ? pa_profile_function(profile, functions[i]) : PA_NONE;
        if (functions[i].name && ids[i] == PA_NONE)
            return false;
    }
    return true;
}

static const char **string_of(pa_function *function, size_t field) {
    const char **fields[STRING_FIELDS] = {&function->name, &function->file, &function->object,
                                          &function->symbol};
    return fields[field];
}

static bool import_field(pa_profile *profile, pa_function *functions, size_t count, size_t field) {
    const char **places[PA_BULK];
    pa_slice texts[PA_BULK];
    const char *interned[PA_BULK];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        pa_prefetch(*string_of(&functions[i], field));
    for (size_t i = 0; i < count; i++) {
        const char **place = string_of(&functions[i], field);
        if (*place) {
            places[found] = place;
            texts[found++] = pa_slice_of(*place);
        }
    }
    if (found && !pa_profile_strings(profile, texts, found, interned))
        return false;
    for (size_t i = 0; i < found; i++)
        *places[i] = interned[i];
    return true;
}

bool pa_profile_import_functions(pa_profile *profile, pa_function *functions, size_t count,
                                 uint32_t *ids) {
    for (size_t field = 0; field < STRING_FIELDS; field++)
        if (!import_field(profile, functions, count, field))
            return false;
    return pa_profile_functions(profile, functions, count, ids);
}
