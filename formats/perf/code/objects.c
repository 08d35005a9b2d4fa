#include "perf/code/objects.h"

#include <stdio.h>

#include "perf/code/search.h"

static pa_perf_object *add_object(pa_perf_objects *objects, pa_perf_object_kind kind,
                                  const char *path) {
    pa_perf_object *object = calloc(1, sizeof *object);
    if (!object || !pa_array_push(&objects->list, object)) {
        free(object);
        return NULL;
    }
    object->kind = kind;
    object->path = path;
    return object;
}

pa_perf_object *pa_perf_object_of(pa_perf_objects *objects, pa_perf_object_kind kind, pa_slice path,
                                  pa_perf_build_id id) {
    const char *interned = pa_profile_string(objects->recording->reading->profile, path);
    uint32_t hash = (uint32_t)pa_hash_mix(kind, (uintptr_t)interned);
    pa_probe probe = pa_index_probe(&objects->index, hash);
    for (uint32_t known; (known = pa_probe_next(&probe)) != PA_NONE;) {
        pa_perf_object *object = objects->list.items[known];
        if (object->path == interned && object->kind == kind &&
            pa_perf_same_build(&object->id, &id))
            return object;
    }
    pa_perf_object *object = interned ? add_object(objects, kind, interned) : NULL;
    if (!object || !pa_index_add(&objects->index, hash, (uint32_t)objects->list.count - 1))
        return NULL;
    object->id = id;
    return object;
}

pa_perf_object *pa_perf_jit_object(pa_perf_objects *objects, uint32_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%u.map", pid);
    return pa_perf_object_of(objects, PA_PERF_JIT, pa_slice_of(path), (pa_perf_build_id){0});
}

bool pa_perf_objects_init(pa_perf_objects *objects, const pa_perf_recording *recording) {
    const pa_perf_build_id none = {0};
    *objects = (pa_perf_objects){.recording = recording};
    objects->kernel =
        pa_perf_object_of(objects, PA_PERF_KERNEL, pa_slice_of(PA_PERF_KERNEL_PATH), none);
    objects->guest = pa_perf_object_of(objects, PA_PERF_GUEST, pa_slice_of("[guest]"), none);
    objects->nowhere = add_object(objects, PA_PERF_NOWHERE, NULL);
    return objects->kernel && objects->guest && objects->nowhere;
}

static bool open_binary(const pa_perf_recording *recording, pa_perf_object *object,
                        pa_perf_build_id id) {
    const char *symfs = recording->reading->options->symfs;
    pa_perf_binary *binary = &object->binary;
    *binary = (pa_perf_binary){.symfs = symfs, .path = object->path, .id = id};
    if (!pa_perf_binary_open(binary, pa_perf_was_recorded_here(recording)))
        return false;
    if (!binary->elf)
        return true;
    object->unverified =
        id.length == 0 && !symfs && recording->saved && binary->modified > recording->saved;
    return pa_perf_binary_symbols(binary, &object->symbols);
}

static bool open_object(pa_perf_objects *objects, pa_perf_object *object) {
    if (object->opened)
        return true;
    object->opened = true;
    const pa_perf_recording *recording = objects->recording;
    if (object->kind == PA_PERF_JIT)
        return pa_perf_read_jit_map(
            pa_perf_open_under(recording->reading->options->symfs, "%s", object->path),
            &object->symbols);
    pa_perf_build_id id =
        object->id.length ? object->id : pa_perf_listed_build_id(recording, object->path);
    if (object->kind == PA_PERF_KERNEL)
        return pa_perf_find_kallsyms(recording, &id, objects->anchor, &objects->kallsyms);
    return open_binary(recording, object, id);
}

static void look_up(const pa_perf_symbols *symbols, uint64_t address, pa_perf_place *place) {
    const pa_perf_symbol *symbol = pa_perf_symbol_at(symbols, address);
    if (symbol)
        place->symbol = *symbol;
}

static bool find_in_jit_maps(pa_perf_objects *objects, uint64_t address, pa_perf_place *place) {
    for (pa_perf_object *object = place->object; object; object = object->inherited) {
        if (!open_object(objects, object))
            return false;
        look_up(&object->symbols, address, place);
        if (place->symbol.name) {
            place->object = object;
            break;
        }
    }
    return true;
}

bool pa_perf_find_place(pa_perf_objects *objects, pa_perf_object *object, uint64_t offset,
                        pa_perf_place *place) {
    *place = (pa_perf_place){.object = object};
    switch (object->kind) {
    case PA_PERF_BINARY:
        if (!open_object(objects, object))
            return false;
        place->has_address = pa_perf_binary_address(&object->binary, offset, &place->address);
        if (place->has_address)
            look_up(&object->symbols, place->address, place);
        return true;
    case PA_PERF_JIT:
        return find_in_jit_maps(objects, offset, place);
    case PA_PERF_KERNEL:
    case PA_PERF_MODULE:
        if (!open_object(objects, objects->kernel))
            return false;
        if (object->kind == PA_PERF_KERNEL || objects->kallsyms.shift == 0)
            place->symbol.name =
                pa_perf_kernel_name_at(&objects->kallsyms, offset + objects->kallsyms.shift);
        return true;
    case PA_PERF_PROGRAM:
        place->symbol.name = object->path;
        return true;
    default:
        return true;
    }
}

void pa_perf_objects_free(pa_perf_objects *objects) {
    for (size_t id = 0; id < objects->list.count; id++) {
        pa_perf_object *object = objects->list.items[id];
        pa_perf_dwarf_index_free(&object->scopes);
        pa_perf_symbols_free(&object->symbols);
        pa_perf_binary_close(&object->binary);
        free(object);
    }
    pa_array_free(&objects->list);
    pa_index_free(&objects->index);
    pa_perf_kallsyms_free(&objects->kallsyms);
}
