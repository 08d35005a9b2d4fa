#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "reader.h"

enum {
    USES_APART = 7 /* shares no factor with the numbers of loadings and filters */
};

/* A function that fails and gives no cause is taken to have run out of memory. */
static bool check(bool succeeded, const outcome *result, const char *step) {
    const pa_error *err = &result->err;
    if (succeeded ? err->code == PA_OK
                  : err->code != PA_OK && err->code != PA_ERR_MEMORY && err->message[0])
        return succeeded;
    fprintf(stderr, "SUMMARY: %s %s with the error \"%s\"\n", step,
            succeeded ? "succeeded" : "failed", err->message);
    abort();
}

static pa_profile *load(pa_slice file, const char *format, loading how) {
    outcome result;
    /* Unlike the loader's buffer, `file` ends where its bytes do, so an overrun shows. */
    for (size_t i = 0; pa_reader_at(i); i++)
        if (!format || strcmp(pa_reader_at(i)->about.name, format) == 0)
            pa_reader_at(i)->probe(file);
    pa_profile *profile = step_load(file, format, how, &result);
    check(profile != NULL, &result, "loading");
    return profile;
}

static bool collect(void *buffer, const void *bytes, size_t length) {
    return pa_buffer_append(buffer, (pa_slice){bytes, length});
}

/* Far smaller costs round to nothing, and far larger ones may not add up. */
static bool has_ordinary_costs(const pa_profile *profile) {
    const pa_metric *metric;
    for (size_t i = 0; (metric = pa_profile_metric(profile, i)); i++)
        if (!(metric->selected > 1e-6 && metric->selected < 1e12))
            return false;
    return true;
}

static void read_back(const pa_profile *profile, const char *target) {
    pa_buffer file = {0};
    pa_write_options options = {.size = sizeof options, .sink = collect, .sink_context = &file};
    outcome result;
    pa_write_report_free(pa_write(profile, target, &options, &result.err));
    pa_profile *again = step_load(pa_buffer_slice(&file), target, LOAD_LEAN, &result);
    if (!again) {
        fprintf(stderr, "SUMMARY: cannot read the %s that we wrote\n%s\n", target,
                result.err.message);
        abort();
    }
    pa_profile_free(again);
    pa_array_free(&file);
}

static void use(const pa_profile *profile, size_t first, size_t apart) {
    outcome result;
    for (size_t i = first, count = use_count(); i < count; i += apart)
        if (check(step_use(profile, i, &result), &result, use_name(i)) &&
            pa_target_named(use_name(i), &result.err) && has_ordinary_costs(profile))
            read_back(profile, use_name(i));
}

/* A filter past the last stands for none. */
static void filter_and_use(const pa_profile *profile, size_t filter, size_t first, size_t apart) {
    if (filter >= filter_count()) {
        use(profile, first, apart);
        return;
    }
    outcome result;
    pa_profile *selected = step_filter(profile, filter, &result);
    if (check(selected != NULL, &result, "filtering"))
        use(selected, first, apart);
    pa_profile_free(selected);
}

void try_some_steps(pa_slice file, const char *format) {
    pa_profile *profile = load(file, format, (loading)(file.length % LOADING_COUNT));
    if (profile)
        filter_and_use(profile, file.length % (2 * filter_count()), file.length % USES_APART,
                       USES_APART);
    pa_profile_free(profile);
}

bool try_all_steps(pa_slice file, const char *format) {
    bool loaded = false;
    for (loading how = 0; how < LOADING_COUNT; how++) {
        pa_profile *profile = load(file, format, how);
        for (size_t filter = 0; profile && filter <= filter_count(); filter++)
            filter_and_use(profile, filter, 0, 1);
        loaded = loaded || profile;
        pa_profile_free(profile);
    }
    return loaded;
}
