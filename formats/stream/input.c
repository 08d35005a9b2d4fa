#include "stream/input.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 128 * 1024,
    MOST_DECODERS = 4, /* an archive can be made to contain itself */
};

static bool make_room(pa_input *input) {
    size_t held = pa_input_available(input);
    if (input->at != input->buffer)
        memmove(input->buffer, input->at, held);
    bool ok = true;
    if (held && held == input->capacity) {
        char *bigger = held < SIZE_MAX / 2 ? realloc(input->buffer, held * 2) : NULL;
        ok = bigger != NULL;
        if (ok) {
            input->buffer = bigger;
            input->capacity = held * 2;
        }
    }
    input->at = input->buffer;
    input->end = input->buffer + held;
    return ok;
}

static size_t read_source(pa_input *input, char *into, size_t room) {
    size_t got = input->source->read(input->source, into, room, &input->failure);
    if (pa_memory_check_is_due(input->end_offset, input->end_offset + got))
        pa_check_memory(&input->limits, &input->failure);
    input->end_offset += got;
    input->delivered = input->end_offset;
    input->ended = got == 0 || input->failure.code != PA_OK;
    return got;
}

bool pa_input_refill(pa_input *input, size_t wanted) {
    while (pa_input_available(input) < wanted && !input->ended) {
        input->ended = !make_room(input);
        pa_error_settle(&input->failure, !input->ended);
        size_t held = pa_input_available(input);
        if (!input->ended)
            input->end += read_source(input, input->buffer + held, input->capacity - held);
    }
    return pa_input_available(input) >= wanted;
}

bool pa_input_allows_line(pa_input *input, size_t length, uint64_t offset) {
    if (input->ended || pa_check_line(&input->limits, length, offset, &input->failure))
        return true;
    input->ended = true;
    return false;
}

size_t pa_input_read(pa_input *input, char *into, size_t wanted) {
    size_t got = wanted < pa_input_available(input) ? wanted : pa_input_available(input);
    memcpy(into, input->at, got);
    input->at += got;
    while (got < wanted && !input->ended)
        got += read_source(input, into + got, wanted - got);
    return got;
}

uint64_t pa_input_drain(pa_input *input) {
    uint64_t start = pa_input_offset(input);
    do
        input->at = input->end;
    while (pa_input_need(input, 1));
    return pa_input_offset(input) - start;
}

uint64_t pa_input_stored_bytes(const pa_input *input) {
    while (input->under)
        input = input->under;
    return input->delivered;
}

size_t pa_input_report_cut(const pa_input *packed, const char *encoding, pa_error *err) {
    if (packed->failure.code != PA_OK)
        *err = packed->failure;
    else
        pa_error_set(err, PA_ERR_TRUNCATED, pa_input_offset(packed), 0, "the %s data is cut short",
                     encoding);
    return 0;
}

pa_input *pa_input_stack(pa_source *source, pa_input *under) {
    pa_input *input = calloc(1, sizeof *input);
    char *buffer = malloc(FIRST_CAPACITY);
    if (source && input && buffer) {
        input->at = input->end = input->buffer = buffer;
        input->capacity = FIRST_CAPACITY;
        input->source = source;
        input->under = under;
        input->limits = under ? under->limits : (pa_limits){0};
        return input;
    }
    free(input);
    free(buffer);
    if (source)
        source->close(source);
    pa_input_close(under);
    return NULL;
}

static bool starts_with(pa_input *input, const char *magic) {
    return pa_input_need(input, strlen(magic)) && pa_slice_starts(pa_input_at_hand(input), magic);
}

static bool skip_mark(pa_input *input, const char *mark) {
    if (!starts_with(input, mark))
        return false;
    input->at += strlen(mark);
    return true;
}

/* A frame, or a skippable frame such as pzstd writes first. */
static bool starts_as_zstd(pa_input *input) {
    return starts_with(input, "\x28\xB5\x2F\xFD") ||
           (pa_input_need(input, 4) && (input->at[0] & 0xF0) == 0x50 &&
            memcmp(input->at + 1, "\x2A\x4D\x18", 3) == 0);
}

pa_input *pa_input_open_within(pa_source *source, pa_limits limits) {
    pa_input *file = pa_input_stack(source, NULL);
    if (file)
        file->limits = limits;
    pa_input *input = file;
    for (int decoders = 0; input && decoders < MOST_DECODERS; decoders++) {
        if (starts_with(input, "\x1F\x8B"))
            input = pa_input_stack(pa_source_capped(pa_source_gunzip(input), file), input);
        else if (starts_as_zstd(input))
            input = pa_input_stack(pa_source_capped(pa_source_unzstd(input), file), input);
        else if (skip_mark(input, "\xFF\xFE") || pa_looks_like_utf16(input, false))
            input = pa_input_stack(pa_source_from_utf16(input, false), input);
        else if (skip_mark(input, "\xFE\xFF") || pa_looks_like_utf16(input, true))
            input = pa_input_stack(pa_source_from_utf16(input, true), input);
        else if (!skip_mark(input, PA_BYTE_ORDER_MARK))
            break;
    }
    return input;
}

void pa_input_close(pa_input *input) {
    while (input) {
        pa_input *under = input->under;
        input->source->close(input->source);
        free(input->buffer);
        free(input);
        input = under;
    }
}
