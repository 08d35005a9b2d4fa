/* The layout of a recording, and the parts of it that lie outside its records. */
#ifndef PA_PERF_HEADER_H
#define PA_PERF_HEADER_H

#include "perf/recording.h"

#define PA_PERF_UNBOUNDED UINT64_MAX

enum {
    PA_PERF_FILE_HEADER_SIZE = 104
};

typedef struct pa_perf_layout {
    pa_input *input;   /* at the first record */
    uint64_t data_end; /* PA_PERF_UNBOUNDED where the records run to the end of the input */
    int descriptor;    /* of the file or of a copy, for reading out of order; -1 for a pipe */
    uint64_t size;
    pa_input *copy;
} pa_perf_layout;

/* Whether the first PA_PERF_FILE_HEADER_SIZE bytes of a file say that it is part of a folder. */
bool pa_perf_heads_folder(const char *start);

/* Reads the events and features. The layout is to be closed after a failure too. */
bool pa_perf_open_layout(pa_perf_layout *layout, pa_perf_recording *recording);
void pa_perf_close_layout(pa_perf_layout *layout);

/* Steps over bytes without holding them. False if the input ends first. */
bool pa_perf_skip(pa_input *input, uint64_t length);

#endif
