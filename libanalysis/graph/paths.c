#include "graph/paths.h"

#include <limits.h>
#include <unistd.h>

#include "base/buffer.h"
#include "graph/match.h"
#include "model/merge.h"
#include "model/provenance.h"

static bool is_relative(const char *path) {
    bool has_drive = path[0] && path[1] == ':' && pa_is_separator(path[2]);
    return !pa_is_separator(path[0]) && !has_drive;
}

static const char *skip_current_folder(const char *path) {
    while (path[0] == '.' && pa_is_separator(path[1]))
        path += 2;
    return path;
}

/* The rest of `path` after `folder` and its separator, or NULL if it does not lie there. */
static const char *path_within(const char *path, const char *folder) {
    static const char url[] = "file://"; /* V8 names a module by its URL */
    if (strncmp(path, url, strlen(url)) == 0 && strncmp(folder, url, strlen(url)) != 0)
        path += strlen(url);
    if (!*folder)
        return is_relative(path) ? path : NULL;
    path = skip_current_folder(path);
    folder = skip_current_folder(folder);
    size_t length = strlen(folder);
    while (length && pa_is_separator(folder[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        if (path[i] != folder[i] && !(pa_is_separator(path[i]) && pa_is_separator(folder[i])))
            return NULL;
    if (path[length] && !pa_is_separator(path[length]))
        return NULL;
    return path + length + (path[length] != '\0');
}

/* Points `*path` at its rewritten form, which may be in `buffer`. */
static bool rewrite(const pa_selection *selection, const char **path, pa_buffer *buffer) {
    for (size_t i = 0; *path && i < selection->rules.count; i++) {
        const pa_rule *rule = &selection->rules.items[i];
        bool on_paths =
            rule->filter == PA_FILTER_STRIP_PREFIX || rule->filter == PA_FILTER_MAP_PATH;
        const char *rest = on_paths ? path_within(*path, rule->argument) : NULL;
        if (!rest)
            continue;
        size_t length = strlen(rule->replacement);
        bool joined = !length || !*rest || pa_is_separator(rule->replacement[length - 1]);
        buffer->count = 0;
        if (!pa_buffer_printf(buffer, "%s%s%s", rule->replacement, joined ? "" : "/", rest))
            return false;
        *path = buffer->items;
        break;
    }
    return true;
}

typedef struct rewriter {
    const pa_selection *selection;
    pa_buffer file, object;
} rewriter;

static bool rewrite_function(void *context, pa_function *function) {
    rewriter *r = context;
    return rewrite(r->selection, &function->file, &r->file) &&
           rewrite(r->selection, &function->object, &r->object);
}

pa_profile *pa_rewrite_paths(const pa_profile *profile, const pa_selection *selection) {
    rewriter r = {.selection = selection};
    pa_profile *copy = pa_profile_copy(profile, rewrite_function, &r);
    pa_array_free(&r.file);
    pa_array_free(&r.object);
    return copy;
}

/* The profile may come from another machine, so the folder counts as typed, as rewritten and as it
 * resolves here. */
typedef struct own_folder {
    const char *typed, *rewritten;
    char resolved[PATH_MAX]; /* empty if it does not exist here */
    pa_buffer scratch;
} own_folder;

static bool is_source_file(const char *file) {
    return file && pa_provenance_of_path(file) != PA_CODE_BUILT_IN && file[0] != '<';
}

/* A virtual environment inside the project is not the user's code, unless they name part of it. */
static bool is_library_within(const char *rest) {
    return pa_path_within_library(rest) != rest;
}

/* `python -m cProfile app.py` records the script by its relative path. */
static bool holds_relative(own_folder *folder, const char *file, bool *holds) {
    char found[PATH_MAX];
    if (realpath(file, found)) {
        *holds = path_within(found, folder->resolved) != NULL;
        return true;
    }
    folder->scratch.count = 0;
    if (!pa_buffer_printf(&folder->scratch, "%s/%s", folder->resolved, file))
        return false;
    *holds = access(folder->scratch.items, F_OK) == 0;
    return true;
}

static bool holds_file(own_folder *folder, const char *file, bool *holds) {
    bool is_stripped_library = is_relative(file) && pa_provenance_of_path(file) != PA_CODE_OTHER;
    const char *rest =
        is_stripped_library && !*folder->typed ? NULL : path_within(file, folder->typed);
    if (!rest)
        rest = path_within(file, folder->rewritten);
    if (!rest && folder->resolved[0])
        rest = path_within(file, folder->resolved);
    *holds = rest && !is_library_within(rest);
    if (rest || !folder->resolved[0] || !is_relative(file) || is_library_within(file))
        return true;
    return holds_relative(folder, file, holds);
}

bool pa_find_own_code(pa_profile *profile, const pa_selection *selection, const char *folder,
                      bool *is_mine) {
    own_folder own = {.typed = folder, .rewritten = folder};
    if (!realpath(folder, own.resolved))
        own.resolved[0] = '\0';
    pa_buffer rewritten = {0};
    bool ok = rewrite(selection, &own.rewritten, &rewritten);
    /* An empty folder stands for every relative path, which is what "." means to a profile. */
    if (strcmp(folder, ".") == 0 || strcmp(folder, "./") == 0)
        own.typed = "";
    bool any = false;
    for (size_t id = 0; ok && id < profile->functions.count; id++) {
        const char *file = profile->functions.items[id].file;
        bool holds = false;
        ok = !is_source_file(file) || holds_file(&own, file, &holds);
        is_mine[id] |= holds || profile->functions.items[id].role == PA_ROLE_BLOCK;
        any |= holds;
    }
    pa_array_free(&rewritten);
    pa_array_free(&own.scratch);
    return ok && (any || pa_warn_no_match(&profile->warnings, "no function's file is in", folder));
}
