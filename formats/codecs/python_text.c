#include "codecs/python_text.h"

static bool starts_with_escaped_byte(pa_slice text) {
    return text.length >= 3 &&
           (pa_slice_starts(text, "\xED\xB2") || pa_slice_starts(text, "\xED\xB3"));
}

const char *pa_intern_python_text(pa_pool *pool, pa_slice text) {
    if (!pa_slice_find(text, "\xED"))
        return pa_pool_intern(pool, text);
    char *bytes = malloc(text.length);
    if (!bytes)
        return NULL;
    size_t length = 0;
    while (text.length) {
        bool escaped = starts_with_escaped_byte(text);
        bytes[length++] = (char)(escaped ? (text.at[1] & 3) << 6 | (text.at[2] & 0x3F) : *text.at);
        text = pa_slice_after(text, escaped ? 3 : 1);
    }
    const char *interned = pa_pool_intern(pool, (pa_slice){bytes, length});
    free(bytes);
    return interned;
}
