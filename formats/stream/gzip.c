#include <limits.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

#include "stream/input.h"

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

typedef struct gzip_source {
    pa_source base;
    pa_input *packed;
    z_stream stream;
    bool between_members;
} gzip_source;

static uInt clamp_size(size_t size) {
    return size < UINT_MAX ? (uInt)size : UINT_MAX;
}

/* Tape archives and some writers pad the file with zeros, which gzip itself accepts. */
static bool another_member_follows(pa_input *packed) {
    while (pa_input_need(packed, 1) && *packed->at == '\0')
        packed->at++;
    return pa_input_available(packed) > 0 || packed->failure.code != PA_OK;
}

static size_t read_gzip(pa_source *source, char *into, size_t room, pa_error *err) {
    gzip_source *gzip = (gzip_source *)source;
    pa_input *packed = gzip->packed;
    z_stream *stream = &gzip->stream;
    stream->next_out = (Bytef *)into;
    stream->avail_out = clamp_size(room);
    while (stream->next_out == (Bytef *)into && err->code == PA_OK) {
        if (gzip->between_members) {
            if (!another_member_follows(packed))
                return 0;
            inflateReset(stream);
        }
        pa_input_need(packed, 1);
        stream->next_in = (const Bytef *)packed->at;
        stream->avail_in = clamp_size(pa_input_available(packed));
        int status = inflate(stream, Z_NO_FLUSH);
        packed->at = (const char *)stream->next_in;
        gzip->between_members = status == Z_STREAM_END;
        if (status == Z_BUF_ERROR)
            return pa_input_report_cut(packed, "gzip", err);
        if (status == Z_MEM_ERROR)
            pa_error_settle(err, false);
        else if (status != Z_OK && status != Z_STREAM_END)
            pa_error_set(err, PA_ERR_MALFORMED, pa_input_offset(packed), 0,
                         "the gzip data is damaged: %s", stream->msg ? stream->msg : "bad stream");
    }
    return (size_t)(stream->next_out - (Bytef *)into);
}

static void close_gzip(pa_source *source) {
    inflateEnd(&((gzip_source *)source)->stream);
    free(source);
}

pa_source *pa_source_gunzip(pa_input *packed) {
    gzip_source *gzip = calloc(1, sizeof *gzip);
    if (!gzip || inflateInit2(&gzip->stream, GZIP_WINDOW_BITS) != Z_OK) {
        free(gzip);
        return NULL;
    }
    gzip->base = (pa_source){read_gzip, close_gzip};
    gzip->packed = packed;
    return &gzip->base;
}
