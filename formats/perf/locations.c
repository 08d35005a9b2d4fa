#include "perf/locations.h"

#include "codecs/demangle.h"

static pa_reading *reading_of(const pa_perf_locations *locations) {
    return locations->processes->objects->recording->reading;
}

static uint32_t add_function(pa_perf_locations *locations, pa_perf_known_function key) {
    const char *symbol = key.symbol ? key.symbol : "[unknown]";
    locations->name.count = 0;
    if (!pa_demangle(symbol, &locations->name))
        return PA_NONE;
    pa_function function = {
        .name = locations->name.items,
        .symbol = strcmp(symbol, locations->name.items) == 0 ? NULL : symbol,
        .object = key.object,
        .file = key.file,
        .line = key.line,
    };
    return pa_profile_import_function(reading_of(locations)->profile, function);
}

static uint32_t find_function(pa_perf_locations *locations, pa_perf_known_function key) {
    uint32_t hash =
        (uint32_t)pa_hash_mix(pa_hash_mix(key.line, (uintptr_t)key.symbol), (uintptr_t)key.object);
    pa_probe probe = pa_index_probe(&locations->function_index, hash);
    for (uint32_t id; (id = pa_probe_next(&probe)) != PA_NONE;) {
        const pa_perf_known_function *known = &locations->functions.items[id];
        if (known->symbol == key.symbol && known->file == key.file && known->object == key.object &&
            known->line == key.line)
            return known->function;
    }
    key.function = add_function(locations, key);
    bool added =
        pa_array_push(&locations->functions, key) &&
        pa_index_add(&locations->function_index, hash, (uint32_t)locations->functions.count - 1);
    return added ? key.function : PA_NONE;
}

static bool add_frame(pa_perf_locations *locations, const pa_perf_object *object,
                      pa_perf_source_frame source) {
    pa_perf_known_function key = {source.name, source.file, object->path, source.first_line,
                                  PA_NONE};
    uint32_t frame = pa_stacks_frame(&reading_of(locations)->profile->stacks,
                                     find_function(locations, key), source.line);
    return frame != PA_NONE && pa_array_push(&locations->frames, frame);
}

static bool find_scopes(pa_perf_locations *locations, const pa_perf_place *place) {
    pa_reading *reading = reading_of(locations);
    pa_perf_object *object = place->object;
    return pa_perf_find_scopes(&object->scopes, pa_perf_binary_dwarf(&object->binary),
                               place->address, reading->options->flags & PA_LOAD_SOURCE,
                               reading->profile, &locations->scopes);
}

/* The symbol names the outermost frame, so that it reads the same with and without inlining. */
static bool add_frames(pa_perf_locations *locations, const pa_perf_place *place) {
    uint64_t flags = reading_of(locations)->options->flags;
    bool inlines = !(flags & PA_LOAD_NO_INLINE);
    pa_perf_source_frames *scopes = &locations->scopes;
    scopes->count = 0;
    if (place->has_address && place->symbol.name && (inlines || flags & PA_LOAD_SOURCE) &&
        !find_scopes(locations, place))
        return false;
    pa_perf_source_frame outermost = {0};
    if (scopes->count)
        outermost = scopes->items[--scopes->count];
    outermost.name = place->symbol.name;
    if (!outermost.file)
        outermost.file = place->symbol.file;
    bool ok = add_frame(locations, place->object, outermost);
    while (ok && inlines && scopes->count)
        ok = add_frame(locations, place->object, scopes->items[--scopes->count]);
    return ok;
}

/* A call can be the last instruction of its function, so a return address is looked up one byte
 * back. A signal handler, though, returns to the first byte of a function that made no call. */
static bool resolve(pa_perf_locations *locations, pa_perf_location *location) {
    pa_perf_objects *objects = locations->processes->objects;
    pa_perf_place place;
    if (!pa_perf_find_place(objects, location->object, location->offset - location->is_return,
                            &place) ||
        (!place.symbol.name && location->is_return &&
         !pa_perf_find_place(objects, location->object, location->offset, &place)))
        return false;
    location->named = place.symbol.name != NULL;
    location->first_frame = (uint32_t)locations->frames.count;
    bool ok = add_frames(locations, &place);
    location->frame_count = (uint32_t)locations->frames.count - location->first_frame;
    return ok;
}

uint32_t pa_perf_locate_in_object(pa_perf_locations *locations, pa_perf_object *object,
                                  uint64_t offset, bool is_return) {
    uint32_t hash = (uint32_t)pa_hash_mix(pa_hash_mix(is_return, (uintptr_t)object), offset);
    pa_probe probe = pa_index_probe(&locations->index, hash);
    for (uint32_t id; (id = pa_probe_next(&probe)) != PA_NONE;) {
        const pa_perf_location *known = &locations->list.items[id];
        if (known->object == object && known->offset == offset && known->is_return == is_return)
            return id;
    }
    uint32_t id = (uint32_t)locations->list.count;
    pa_perf_location location = {.object = object, .offset = offset, .is_return = is_return};
    bool added = resolve(locations, &location) && pa_array_push(&locations->list, location) &&
                 pa_index_add(&locations->index, hash, id);
    return added ? id : PA_NONE;
}

uint32_t pa_perf_locate_anew(pa_perf_locations *locations, const pa_perf_space *space,
                             uint64_t address, bool is_return) {
    pa_perf_objects *objects = locations->processes->objects;
    const pa_perf_mapping *mapping = pa_perf_mapping_at(space, address);
    if (mapping && mapping->object != objects->nowhere)
        return pa_perf_locate_in_object(locations, mapping->object, address - mapping->bias,
                                        is_return);
    if (space == &locations->processes->kernel)
        return pa_perf_locate_in_object(locations, objects->kernel, address, is_return);
    return pa_perf_locate_in_object(locations, objects->nowhere, 0, false);
}

const pa_function *pa_perf_function_of(const pa_perf_locations *locations, uint32_t location) {
    uint32_t frame = locations->frames.items[locations->list.items[location].first_frame];
    const pa_profile *profile = reading_of(locations)->profile;
    return &profile->functions.items[profile->stacks.frames.items[frame].function];
}

void pa_perf_locations_free(pa_perf_locations *locations) {
    pa_array_free(&locations->list);
    pa_index_free(&locations->index);
    pa_array_free(&locations->frames);
    pa_array_free(&locations->functions);
    pa_index_free(&locations->function_index);
    pa_array_free(&locations->scopes);
    pa_array_free(&locations->name);
}
