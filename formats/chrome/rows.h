/* The process and thread numbers under which tracks are written. A track keeps its own where they
 * are numbers that no other track has. */
#ifndef PA_FORMATS_CHROME_ROWS_H
#define PA_FORMATS_CHROME_ROWS_H

#include "model/profile.h"

typedef struct pa_chrome_row {
    int64_t process, thread;
    uint32_t first_of_process; /* a track that stands for the process */
} pa_chrome_row;

/* By track, with one more at the end for what has no track. NULL on failure. */
pa_chrome_row *pa_chrome_rows(const pa_profile *profile, pa_arena *arena);

#endif
