#include <stdlib.h>
#include <zstd.h>

#include "stream/input.h"

typedef struct zstd_source {
    pa_source base;
    pa_input *packed;
    ZSTD_DStream *stream;
    bool between_frames;
} zstd_source;

static size_t read_zstd(pa_source *source, char *into, size_t room, pa_error *err) {
    zstd_source *zstd = (zstd_source *)source;
    pa_input *packed = zstd->packed;
    ZSTD_outBuffer out = {into, room, 0};
    while (out.pos == 0) {
        bool more = pa_input_need(packed, 1);
        if (!more && zstd->between_frames && packed->failure.code == PA_OK)
            return 0;
        ZSTD_inBuffer in = {packed->at, pa_input_available(packed), 0};
        size_t status = ZSTD_decompressStream(zstd->stream, &out, &in);
        packed->at += in.pos;
        if (ZSTD_isError(status)) {
            pa_error_set(err, PA_ERR_MALFORMED, pa_input_offset(packed), 0,
                         "the zstd data is damaged: %s", ZSTD_getErrorName(status));
            break;
        }
        zstd->between_frames = status == 0;
        if (!more && out.pos == 0)
            return pa_input_report_cut(packed, "zstd", err);
    }
    return out.pos;
}

static void close_zstd(pa_source *source) {
    ZSTD_freeDStream(((zstd_source *)source)->stream);
    free(source);
}

pa_source *pa_source_unzstd(pa_input *packed) {
    zstd_source *zstd = malloc(sizeof *zstd);
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (!zstd || !stream) {
        free(zstd);
        ZSTD_freeDStream(stream);
        return NULL;
    }
    *zstd = (zstd_source){{read_zstd, close_zstd}, packed, stream, false};
    return &zstd->base;
}
