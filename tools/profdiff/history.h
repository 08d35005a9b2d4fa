/* --base-db: the base's runs, from the history that profdb keeps. */
#ifndef PROFDIFF_HISTORY_H
#define PROFDIFF_HISTORY_H

#include "history/scope.h"
#include "profdiff/runs.h"

typedef struct history_settings {
    const char *database; /* NULL without --base-db */
    run_scope scope;
    uint64_t runs;
} history_settings;

extern const option history_options[];

/* Comes after the head's runs, some of which are at `head_path`, and names what it took in `title`.
 * Ends the program on failure. */
void add_history_runs(run_sink *sink, const history_settings *settings, const char *head_path,
                      text *title);

#endif
