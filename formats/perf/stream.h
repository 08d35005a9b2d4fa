/* The records of one file as they were written, with compression undone. */
#ifndef PA_PERF_STREAM_H
#define PA_PERF_STREAM_H

#include <zstd.h>

#include "perf/header.h"

/* Set the first four fields and zero the others. */
typedef struct pa_perf_stream {
    pa_perf_recording *recording;
    pa_input *input;
    uint64_t end;
    const char *label; /* what messages put before a position: the file's name in a folder, or "" */
    bool failed;       /* memory ran short, or a limit was passed */

    /* All compressed records make one zstd stream, and a record may be split between two. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    uint64_t packed_offset, unpacked_total;
    char *unpacked;
    pa_perf_cursor ready; /* the part of `unpacked` that was not yet given */
    bool zstd_has_more;
} pa_perf_stream;

/* Lends the next record until the next call. Damage ends the stream with a warning. */
bool pa_perf_stream_next(pa_perf_stream *stream, pa_perf_record *record);

void pa_perf_stream_close(pa_perf_stream *stream);

#endif
