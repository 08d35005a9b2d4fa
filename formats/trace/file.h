/* The file that a trace is appended to, which must never harm the program that records. */
#ifndef PA_TRACE_FILE_H
#define PA_TRACE_FILE_H

#include <sys/types.h>

#include "base/buffer.h"

typedef struct pa_trace_file {
    int descriptor;
    dev_t device;
    ino_t inode;
    char *path;
    pid_t replacer;  /* the process that has yet to commit or take back a replacement, or 0 */
    pa_buffer aside; /* where the replaced file waits; empty if there was none */
} pa_trace_file;

/* `mode` is PA_TRACE_APPEND or the like. Close the file after a failure too. */
bool pa_trace_file_open(pa_trace_file *file, const char *path, uint64_t mode, pa_error *err);

/* One write, unless the system takes only part. It raises no signal. */
bool pa_trace_file_append(const pa_trace_file *file, pa_slice bytes, pa_error *err);

void pa_trace_file_commit(pa_trace_file *file);

/* Takes back a replacement that was not committed. */
bool pa_trace_file_close(pa_trace_file *file, pa_error *err);

#endif
