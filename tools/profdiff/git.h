/* --git: making the runs of both sides, from a commit and from the work tree. */
#ifndef PROFDIFF_GIT_H
#define PROFDIFF_GIT_H

#include "profdiff/runs.h"

typedef struct git_settings {
    const char *base; /* NULL without --git */
    uint64_t runs;
    const char **shared; /* up to a NULL; add_git_runs frees the list */
} git_settings;

extern const option git_options[];

/* `words` is the command, up to a NULL. Ends the program on failure. */
void add_git_runs(run_sink *sink, const git_settings *settings, char **words);

#endif
