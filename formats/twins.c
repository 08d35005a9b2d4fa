#include "twins.h"

#include <unistd.h>

static const pa_concern possible_twins = {"maybe-same-run", false};

typedef struct twin {
    const char *file_name, *format;
} twin;

static const struct {
    twin better, lesser;
} pairs[] = {
    {{"statistics.pkl", "time-monitor"}, {"readable.log", "time-monitor-log"}},
};

static const char *const packings[] = {"", ".gz", ".zst"};

static pa_slice unpacked(pa_slice path) {
    for (size_t i = 0; i < PA_COUNT_OF(packings); i++)
        if (pa_slice_ends(path, packings[i]))
            path.length -= strlen(packings[i]);
    return path;
}

/* Whatever stands before one twin's name, such as "rank0-", stands before the other's. */
bool pa_find_better_twin(const char *path, pa_buffer *better) {
    pa_slice plain = unpacked(pa_slice_of(path));
    for (size_t pair = 0; pair < PA_COUNT_OF(pairs); pair++) {
        const char *name = pairs[pair].lesser.file_name;
        for (size_t i = 0; pa_slice_ends(plain, name) && i < PA_COUNT_OF(packings); i++) {
            if (!pa_buffer_printf(better, "%.*s%s%s", (int)(plain.length - strlen(name)), path,
                                  pairs[pair].better.file_name, packings[i]))
                return false;
            if (access(better->items, F_OK) == 0)
                return true;
            better->count = 0;
        }
    }
    return true;
}

static pa_slice folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return pa_slice_between(path, slash ? slash + 1 : path);
}

static const char *find_beside(const pa_profile *profile, const char *path, const char *format) {
    for (size_t i = 0; i < profile->origins.count; i++) {
        pa_origin origin = profile->origins.items[i];
        if (strcmp(origin.format, format) == 0 &&
            pa_slice_equal(folder_of(origin.path), folder_of(path)))
            return origin.path;
    }
    return NULL;
}

bool pa_warn_of_twins(pa_profile *profile) {
    for (size_t pair = 0; pair < PA_COUNT_OF(pairs); pair++) {
        for (size_t i = 0; i < profile->origins.count; i++) {
            pa_origin origin = profile->origins.items[i];
            const char *better = strcmp(origin.format, pairs[pair].lesser.format) == 0
                                     ? find_beside(profile, origin.path, pairs[pair].better.format)
                                     : NULL;
            if (better &&
                !pa_warn(&profile->warnings, &possible_twins, origin.path, 1,
                         "added to %s; if both describe one run, it is counted twice", better))
                return false;
        }
    }
    return true;
}
