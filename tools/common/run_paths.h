/* For the commands that take each file as one run, and a folder for its files. */
#ifndef TOOLS_RUN_PATHS_H
#define TOOLS_RUN_PATHS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct run_paths {
    char **paths; /* each for pa_load, in the order of their names */
    size_t count;
    bool were_found; /* in a folder, so some may be no profiles */
} run_paths;

/* A file, or a folder that is one recording, stands for itself. In any other folder each file is a
 * run, and so is each folder. Ends the program on failure. */
run_paths list_runs(const char *path);
void run_paths_free(run_paths *listed);

#endif
