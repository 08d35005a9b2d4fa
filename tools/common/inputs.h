/* The options and steps by which every command gets its profile: load, select, warn. */
#ifndef TOOLS_INPUTS_H
#define TOOLS_INPUTS_H

#include "analysis/analysis.h"
#include "common/options.h"

typedef struct input_settings {
    pa_load_options load;
    const char **offsets; /* the command frees the list */
    bool strict;
    const char *metric;
    pa_selection *selection; /* NULL until an option needs one */
} input_settings;

/* Both groups have an input_settings for their settings. */
extern const option input_options[];
extern const option selection_options[];

/* Uses up the settings' selection. Ends the program on failure. The caller frees the result. */
pa_profile *load_inputs(input_settings *settings, char **paths, size_t count);

/* Ends the program with a library's error about this profile. */
_Noreturn void fail_on_profile(const pa_profile *profile, const pa_error *err);

/* Shows a list of warnings. Under --strict, one that affects the data ends the program. */
typedef const pa_warning *warning_list_fn(const void *list, size_t index);
void report_warnings(const input_settings *settings, warning_list_fn *warning_at, const void *list);

#endif
