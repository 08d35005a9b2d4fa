/* Where bytes come from: a file, memory, or a decoder on top of another stream. */
#ifndef PA_FORMATS_SOURCE_H
#define PA_FORMATS_SOURCE_H

#include "analysis/common.h"

typedef struct pa_source pa_source;
struct pa_input;

struct pa_source {
    /* Gives at least one byte, or 0 at the end. At a failure it gives 0 and sets `err`. */
    size_t (*read)(pa_source *source, char *into, size_t room, pa_error *err);
    void (*close)(pa_source *source);
};

/* All of these return NULL when memory is short. */

/* The options' progress callback, if any, hears of the bytes read under the name `subject`. The
 * descriptor stays open. */
struct pa_load_options;
pa_source *pa_source_of_descriptor(int descriptor, const char *subject,
                                   const struct pa_load_options *options);
pa_source *pa_source_of_memory(const void *bytes, size_t length);

/* A file's source reports progress as the thread that made it reads. That thread calls this when
 * another one reads in its place. False if the load is cancelled. */
bool pa_source_report(const pa_source *source, pa_error *err);

/* Decoders borrow the stream under them. */
pa_source *pa_source_gunzip(struct pa_input *packed);
pa_source *pa_source_unzstd(struct pa_input *packed);
pa_source *pa_source_from_utf16(struct pa_input *text, bool big_endian);

/* Takes over a decoder, which may be NULL, and fails once it gives more than `file` may unpack to.
 */
pa_source *pa_source_capped(pa_source *decoder, const struct pa_input *file);

/* For text without a byte order mark: whether its start is mostly ASCII when read this way. */
bool pa_looks_like_utf16(struct pa_input *text, bool big_endian);

/* Takes over a decoder whose bytes come from `origin`, and runs it ahead of its reader, on another
 * thread if `jobs` allows. When memory is short it gives the decoder back. */
pa_source *pa_source_run_ahead(pa_source *decoder, const pa_source *origin, uint64_t jobs);

#endif
