/* Opening the files that a recording names. All of these give a descriptor, or -1. */
#ifndef PA_PERF_SEARCH_H
#define PA_PERF_SEARCH_H

#include "base/error.h"
#include "perf/code/build_id.h"

/* Refuses pipes and devices, which could block, or act on being opened. */
int pa_perf_open_regular(const char *path);

/* Opens an absolute path under `symfs`, which may be NULL. */
PA_PRINTF(2) int pa_perf_open_under(const char *symfs, const char *format, ...);

/* Opens `entry` ("/elf", "/debug", "/vdso" or "/kallsyms") in perf's build-id cache. */
int pa_perf_open_cached(const char *symfs, const pa_perf_build_id *id, const char *entry);

/* Opens the debug file that a distribution installs for a build. */
int pa_perf_open_installed_debug(const char *symfs, const pa_perf_build_id *id);

#endif
