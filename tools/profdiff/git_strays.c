#include "profdiff/git_strays.h"

#include <string.h>
#include <unistd.h>

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

/* Functions of one file mostly come together. */
static const char *next_file(const pa_run *run, size_t *at) {
    for (; *at < run->item_count; ++*at)
        if (run->items[*at].file && (*at == 0 || run->items[*at].file != run->items[*at - 1].file))
            return run->items[(*at)++].file;
    return NULL;
}

/* The folder above the outermost package that holds a module, from the top of the repository. */
static const char *import_root(const copies *both, const char *module) {
    text folder = {0};
    text_add(&folder, module);
    do {
        char *slash = strrchr(folder.bytes, '/');
        folder.length = slash ? (size_t)(slash - folder.bytes) : 0;
        folder.bytes[folder.length] = '\0';
    } while (folder.length && exists(PATH_OF(both->top, folder.bytes, "__init__.py")));
    return scratch_keep(&folder);
}

static bool add_import_root(workload *work, const char *root) {
    for (size_t i = 0; i < work->import_root_count; i++)
        if (strcmp(work->import_roots[i], root) == 0)
            return false;
    if (work->import_root_count == MOST_IMPORT_ROOTS)
        return false;
    work->import_roots[work->import_root_count++] = root;
    return true;
}

static bool is_python_source(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, ".py") == 0;
}

bool correct_strays(workload *work, pa_side side, const pa_run *run) {
    const char *stray = NULL;
    bool has_remedy = false;
    const char *file;
    for (size_t at = 0; (file = next_file(run, &at));) {
        const char *proper = path_on_side(work->both, side, file);
        if (proper == file || pa_path_within_library(file) != file)
            continue;
        stray = file;
        const char *inner = path_within(proper, work->both->roots[side]);
        if (is_python_source(file))
            has_remedy |= add_import_root(work, import_root(work->both, inner));
    }
    if (stray && !has_remedy)
        tool_fail(
            "the %s ran %s, from the work tree rather than from its own copy; %s",
            side == PA_BASE ? "base" : "head", stray,
            is_python_source(stray)
                ? "put the folder that it is imported from in PYTHONPATH, and use no fixed path"
                : "let the command build what it runs, and use no fixed path");
    return stray != NULL;
}

static bool is_installed_twin(const char *root, const char *file) {
    const char *module = pa_path_within_library(file);
    return strstr(file, "-packages/") &&
           (exists(PATH_OF(root, module)) || exists(PATH_OF(root, "src", module)));
}

/* It may be a tool or a shared file, so this is no error. */
static void warn_of_fixed_binary(const copies *both, const pa_run *run) {
    for (const pa_run_item *item = run->items; item < run->items + run->item_count; item++) {
        const char *object = item->object;
        if (object && path_within(object, both->top) && !path_within(object, both->scratch) &&
            pa_path_within_library(object) == object) {
            tool_say("warning: both sides run the work tree's %s; to compare its versions, let the "
                     "command build it",
                     object);
            return;
        }
    }
}

void warn_of_foreign_code(const workload *work, pa_side side, const pa_run *run) {
    warn_of_fixed_binary(work->both, run);
    const char *root = work->both->roots[side];
    bool ran_own_code = false;
    const char *file;
    for (size_t at = 0; (file = next_file(run, &at));) {
        if (is_installed_twin(root, file)) {
            tool_say("warning: both sides run the installed %s, not the repository's; put its "
                     "folder in PYTHONPATH, or install it as editable",
                     file);
            return;
        }
        ran_own_code |= *file == '/' ? path_within(file, root) != NULL : is_python_source(file);
    }
    if (work->python && !ran_own_code)
        tool_say("warning: the profile holds none of the repository's code; only the process that "
                 "the command starts is profiled, not its children");
}
