/* Loading several files and folders into one profile, a file at a time. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/options.h"
#include "load_file.h"
#include "model/merge.h"

static const pa_concern skipped_file = {"skipped-file", true};

typedef struct loader {
    pa_load_options options;
    pa_profile *merged;
    pa_warnings skipped;
    pa_error *err;
} loader;

static bool add_file(loader *load, const char *path) {
    pa_profile *profile = pa_load_file(path, &load->options, load->err);
    if (!profile)
        return false;
    if (!load->merged) {
        load->merged = profile;
        return true;
    }
    bool ok = pa_profile_merge(load->merged, profile);
    pa_profile_free(profile);
    return ok;
}

/* A folder may hold notes and the like beside its profiles. A damaged profile is still an error. */
static bool add_folder_entry(loader *load, const char *folder, const char *path, size_t *loaded) {
    struct stat status;
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        if (add_file(load, path)) {
            ++*loaded;
            return true;
        }
        if (load->err->code != PA_ERR_FOREIGN)
            return false;
        pa_error_reset(load->err);
    }
    return pa_warn(&load->skipped, &skipped_file, folder, 1, "skipped %s, which is not a profile",
                   path);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_folder(loader *load, const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, by_bytes);
    if (count < 0) {
        pa_error_set_errno(load->err, "list", errno);
        pa_error_prefix(load->err, folder);
        return false;
    }
    const char *separator = pa_slice_ends(pa_slice_of(folder), "/") ? "" : "/";
    pa_buffer path = {0};
    size_t loaded = 0;
    bool ok = true;
    for (int i = 0; i < count; i++) {
        path.count = 0;
        ok = ok && pa_buffer_printf(&path, "%s%s%s", folder, separator, entries[i]->d_name) &&
             add_folder_entry(load, folder, path.items, &loaded);
        free(entries[i]);
    }
    free(entries);
    pa_array_free(&path);
    if (ok && loaded == 0)
        return pa_fail(load->err, PA_ERR_FOREIGN, "%s: the folder holds no profile", folder);
    return ok;
}

static bool is_folder(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool adopt_options(pa_load_options *ours, const pa_load_options *theirs, pa_error *err) {
    pa_error_reset(err);
    return pa_options_adopt(ours, sizeof *ours, theirs, err) && pa_check_format(ours, err);
}

pa_profile *pa_load(const char *const *paths, size_t count, const pa_load_options *options,
                    pa_error *err) {
    loader load = {.err = err};
    bool ok = adopt_options(&load.options, options, err) &&
              (count > 0 || pa_fail(err, PA_ERR_USAGE, "no input file"));
    for (size_t i = 0; ok && i < count; i++)
        ok = is_folder(paths[i]) ? add_folder(&load, paths[i]) : add_file(&load, paths[i]);
    ok = ok && pa_warnings_add_all(&load.merged->warnings, &load.skipped);
    pa_warnings_free(&load.skipped);
    pa_error_settle(err, ok);
    if (ok)
        return load.merged;
    pa_profile_free(load.merged);
    return NULL;
}

pa_profile *pa_load_memory(const void *bytes, size_t length, const char *name,
                           const pa_load_options *options, pa_error *err) {
    pa_load_options adopted;
    if (adopt_options(&adopted, options, err))
        return pa_load_source(pa_source_of_memory(bytes, length), name, &adopted, err);
    pa_error_settle(err, false);
    return NULL;
}
