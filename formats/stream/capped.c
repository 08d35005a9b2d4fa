/* Every layer of compression is measured against the file itself, so nesting gains a bomb nothing.
 * The check is part of the decoder, because another thread may run that. */
#include <stdlib.h>

#include "stream/input.h"

typedef struct capped_source {
    pa_source base;
    pa_source *decoder;
    const pa_input *file;
    uint64_t unpacked;
} capped_source;

static size_t read_capped(pa_source *source, char *into, size_t room, pa_error *err) {
    capped_source *capped = (capped_source *)source;
    size_t got = capped->decoder->read(capped->decoder, into, room, err);
    capped->unpacked += got;
    const pa_input *file = capped->file;
    return pa_check_unpacked(&file->limits, capped->unpacked, pa_input_offset(file), err) ? got : 0;
}

static void close_capped(pa_source *source) {
    pa_source *decoder = ((capped_source *)source)->decoder;
    decoder->close(decoder);
    free(source);
}

pa_source *pa_source_capped(pa_source *decoder, const pa_input *file) {
    capped_source *capped = decoder ? malloc(sizeof *capped) : NULL;
    if (capped)
        *capped = (capped_source){{read_capped, close_capped}, decoder, file, 0};
    else if (decoder)
        decoder->close(decoder);
    return capped ? &capped->base : NULL;
}
