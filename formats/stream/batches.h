/* A large text file in batches of whole lines, which several threads scan at once. Scanning does
 * all the work on a line that does not depend on the batches before it. The reader then takes the
 * batches in order, so what it builds is the same for any number of threads. */
#ifndef PA_FORMATS_BATCHES_H
#define PA_FORMATS_BATCHES_H

#include "base/buffer.h"
#include "stream/input.h"

typedef struct pa_batch {
    PA_ARRAY(pa_slice) lines; /* as pa_lines_next gives them */
    bool is_terminated;       /* the last line had its end; that of a cut file has none */
    bool is_scanned;
    pa_buffer text;
} pa_batch;

static inline bool pa_batch_lacks_end(const pa_batch *batch, size_t line) {
    return !batch->is_terminated && line + 1 == batch->lines.count;
}

/* A reader has its own kind of batch, which starts with a pa_batch. Batches start zeroed, and are
 * used again and again. Both steps give false on failure. */
typedef struct pa_batch_steps {
    size_t batch_size;
    bool (*scan)(pa_batch *batch, const void *reader); /* on any thread, while `take` runs */
    bool (*take)(const pa_batch *batch, void *reader);
    void (*release)(pa_batch *batch); /* what the reader added */
} pa_batch_steps;

bool pa_read_batches(pa_input *input, uint64_t jobs, const pa_batch_steps *steps, void *reader);

#endif
