/* The shapes are those of ECMA-48. */
#include "stream/escapes.h"

static bool is_between(pa_slice text, size_t index, char low, char high) {
    return index < text.length && text.at[index] >= low && text.at[index] <= high;
}

/* ESC [ parameters letter */
static size_t sequence_length(pa_slice text) {
    size_t length = 2;
    while (is_between(text, length, '0', '?'))
        length++;
    return is_between(text, length, '@', '~') ? length + 1 : 0;
}

/* A title or a link, up to BEL or ESC \ */
static size_t string_length(pa_slice text) {
    size_t length = 2;
    while (length < text.length && text.at[length] != '\a' && text.at[length] != PA_ESCAPE)
        length++;
    pa_slice rest = pa_slice_after(text, length);
    return pa_slice_skip(&rest, "\a") || pa_slice_skip(&rest, "\x1B\\") ? text.length - rest.length
                                                                        : 0;
}

/* 0 if `text` starts with no whole code. */
static size_t code_length(pa_slice text) {
    if (text.length < 3 || *text.at != PA_ESCAPE)
        return 0;
    if (text.at[1] == '[')
        return sequence_length(text);
    if (text.at[1] == ']' || text.at[1] == '_')
        return string_length(text);
    return pa_slice_starts(text, "\x1B(B") ? 3 : 0; /* `tput sgr0` resets the character set */
}

pa_slice pa_line_without_codes(pa_slice line, char *into) {
    size_t length = 0;
    while (line.length) {
        size_t skipped = code_length(line);
        if (!skipped && (length || *line.at != '\r'))
            into[length++] = *line.at;
        line = pa_slice_after(line, skipped ? skipped : 1);
    }
    return (pa_slice){into, length};
}
