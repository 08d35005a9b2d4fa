/* The form that `perf record --threads` writes: a folder whose file `data` holds the header, and
 * whose files `data.0`, `data.1` and so on hold more records. */
#ifndef PA_PERF_FOLDER_H
#define PA_PERF_FOLDER_H

#include "base/buffer.h"

/* Sets `head` to the path of the file that stands for the whole folder, or leaves it empty if the
 * folder is not a recording. */
bool pa_perf_find_folder_head(const char *folder, pa_buffer *head);

#endif
