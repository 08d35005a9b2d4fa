/* Encoding one code point. */
#ifndef PA_FORMATS_UTF8_H
#define PA_FORMATS_UTF8_H

#include <stddef.h>
#include <stdint.h>

enum {
    PA_UTF8_LONGEST = 4
};

/* Gives the number of bytes written. A lone surrogate takes three, like its neighbours. */
static inline size_t pa_utf8_encode(uint32_t point, char out[PA_UTF8_LONGEST]) {
    static const uint8_t lead_bits[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3F));
    out[0] = (char)(lead_bits[length] | point);
    return length;
}

static inline int pa_is_high_surrogate(uint32_t unit) {
    return unit >= 0xD800 && unit < 0xDC00;
}

static inline int pa_is_low_surrogate(uint32_t unit) {
    return unit >= 0xDC00 && unit < 0xE000;
}

static inline uint32_t pa_join_surrogates(uint32_t high, uint32_t low) {
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

#endif
