#include "chrome/names.h"

#include "base/number.h"
#include "codecs/frame_text.h"

typedef struct located {
    pa_slice name, file, object;
    uint32_t line;
} located;

static bool intern(pa_profile *profile, pa_slice text, const char **interned) {
    *interned = text.length ? pa_profile_string(profile, text) : NULL;
    return *interned || !text.length;
}

static uint32_t line_of(pa_slice digits) {
    uint64_t line;
    return pa_parse_unsigned(digits, &line) && line < UINT32_MAX ? (uint32_t)line : PA_NONE;
}

/* torch writes "file(line): name". */
static bool split_leading_place(pa_slice text, located *parts) {
    const char *close = pa_slice_find(text, "): ");
    const char *open = close ? pa_find_last(pa_slice_between(text.at, close), '(') : NULL;
    uint32_t line = open ? line_of(pa_slice_between(open + 1, close)) : PA_NONE;
    if (line == PA_NONE)
        return false;
    *parts = (located){.name = pa_slice_between(close + 3, pa_slice_end(text)),
                       .file = pa_slice_between(text.at, open),
                       .line = line};
    return true;
}

/* viztracer writes "name (file:line)". The file may hold parentheses, and the name does not. */
static bool split_trailing_place(pa_slice text, located *parts) {
    const char *open = pa_slice_find(text, " (");
    if (!open || !pa_slice_ends(text, ")"))
        return false;
    *parts = (located){.name = pa_slice_between(text.at, open),
                       .file = pa_slice_between(open + 2, pa_slice_end(text) - 1)};
    return pa_take_line_number(&parts->file, &parts->line);
}

/* Outside Python's categories a name such as "connect (db:5432)" must stay whole. */
static located locate(const pa_chrome_event *event) {
    pa_slice name = pa_buffer_slice(&event->name);
    if (event->categories & PA_CHROME_OURS) {
        uint32_t line = line_of(pa_chrome_text(event, "line"));
        return (located){name, pa_chrome_text(event, "file"), pa_chrome_text(event, "object"),
                         line == PA_NONE ? 0 : line};
    }
    located parts;
    bool split = (split_leading_place(name, &parts) || split_trailing_place(name, &parts)) &&
                 (event->categories & PA_CHROME_PYTHON || pa_slice_ends(parts.file, ".py"));
    return split ? parts : (located){.name = name};
}

/* Older versions of torch file their steps under the operators. */
static pa_role role_of(const pa_chrome_event *event) {
    if (event->categories & PA_CHROME_BLOCK ||
        pa_slice_starts(pa_buffer_slice(&event->name), "ProfilerStep#"))
        return PA_ROLE_BLOCK;
    if (event->categories & PA_CHROME_OPERATOR)
        return PA_ROLE_OPERATOR;
    return event->categories & PA_CHROME_RUNTIME ? PA_ROLE_RUNTIME : PA_ROLE_CODE;
}

static uint32_t add_function(pa_profile *profile, const pa_chrome_event *event) {
    located parts = locate(event);
    pa_function function = {.line = parts.line, .role = role_of(event)};
    bool ok = intern(profile, parts.name.length ? parts.name : pa_slice_of(PA_UNKNOWN_NAME),
                     &function.name) &&
              intern(profile, parts.file, &function.file) &&
              intern(profile, parts.object, &function.object);
    return ok ? pa_profile_function(profile, function) : PA_NONE;
}

uint32_t pa_chrome_function(pa_chrome_functions *functions, pa_profile *profile,
                            const pa_chrome_event *event) {
    if (event->categories & PA_CHROME_OURS)
        return add_function(profile, event);
    pa_text_ids *known =
        event->categories & PA_CHROME_PYTHON ? &functions->python : &functions->others;
    pa_slice name = pa_buffer_slice(&event->name);
    uint32_t id = pa_text_ids_find(known, name);
    return id != PA_NONE ? id : pa_text_ids_add(known, name, add_function(profile, event));
}

void pa_chrome_functions_free(pa_chrome_functions *functions) {
    pa_text_ids_free(&functions->python);
    pa_text_ids_free(&functions->others);
}

static bool spell_key(pa_buffer *key, pa_chrome_place place) {
    const pa_slice parts[] = {place.process, place.thread, place.device};
    key->count = 0;
    if (!pa_array_reserve(key, parts[0].length + parts[1].length + parts[2].length + 3))
        return false;
    for (size_t part = 0; part < PA_COUNT_OF(parts); part++) {
        for (size_t i = 0; i < parts[part].length; i++)
            key->items[key->count++] = parts[part].at[i];
        key->items[key->count++] = '\0';
    }
    return true;
}

static uint32_t add_track(pa_profile *profile, pa_chrome_place place) {
    pa_track track = {0};
    if (!intern(profile, place.process, &track.process_id) ||
        !intern(profile, place.thread, &track.thread_id) ||
        !intern(profile, place.device, &track.device))
        return PA_NONE;
    return pa_profile_track(profile, track);
}

uint32_t pa_chrome_track(pa_chrome_tracks *tracks, pa_profile *profile, pa_chrome_place place) {
    if (!spell_key(&tracks->key, place))
        return PA_NONE;
    pa_slice key = pa_buffer_slice(&tracks->key);
    uint32_t id = pa_text_ids_find(&tracks->ids, key);
    return id != PA_NONE ? id : pa_text_ids_add(&tracks->ids, key, add_track(profile, place));
}

/* The last name holds: programs rename their threads. */
bool pa_chrome_add_name(pa_chrome_tracks *tracks, pa_profile *profile,
                        const pa_chrome_event *event) {
    pa_chrome_place place = {.process = pa_buffer_slice(&event->process)};
    if (pa_slice_is(pa_buffer_slice(&event->name), "thread_name"))
        place.thread = pa_buffer_slice(&event->thread);
    else if (!pa_slice_is(pa_buffer_slice(&event->name), "process_name"))
        return true;
    const char *name;
    if (!intern(profile, pa_slice_trim(pa_chrome_text(event, "name")), &name) ||
        !spell_key(&tracks->key, place))
        return false;
    pa_slice key = pa_buffer_slice(&tracks->key);
    uint32_t id = pa_text_ids_find(&tracks->name_ids, key);
    if (id == PA_NONE)
        return pa_array_push(&tracks->names, name) &&
               pa_text_ids_add(&tracks->name_ids, key, (uint32_t)tracks->names.count - 1) !=
                   PA_NONE;
    tracks->names.items[id] = name;
    return true;
}

static bool find_name(pa_chrome_tracks *tracks, const char *process, const char *thread,
                      const char **name) {
    pa_chrome_place place = {.process = pa_slice_of(process ? process : ""),
                             .thread = pa_slice_of(thread ? thread : "")};
    if (!spell_key(&tracks->key, place))
        return false;
    uint32_t id = pa_text_ids_find(&tracks->name_ids, pa_buffer_slice(&tracks->key));
    *name = id == PA_NONE ? NULL : tracks->names.items[id];
    return true;
}

/* The bare tracks all differ, so adding each again gives it its old id. */
bool pa_chrome_name_tracks(pa_chrome_tracks *tracks, pa_profile *profile, const char *rank) {
    size_t count = profile->tracks.count;
    profile->tracks.count = 0;
    pa_index_free(&profile->track_index);
    for (size_t id = 0; id < count; id++) {
        pa_track track = profile->tracks.items[id];
        track.rank = rank;
        if (!find_name(tracks, track.process_id, NULL, &track.process_name) ||
            (track.thread_id &&
             !find_name(tracks, track.process_id, track.thread_id, &track.thread_name)) ||
            pa_profile_track(profile, track) == PA_NONE)
            return false;
    }
    return true;
}

void pa_chrome_tracks_free(pa_chrome_tracks *tracks) {
    pa_array_free(&tracks->key);
    pa_text_ids_free(&tracks->ids);
    pa_text_ids_free(&tracks->name_ids);
    pa_array_free(&tracks->names);
}
