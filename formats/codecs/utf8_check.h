/* Telling valid UTF-8 from other bytes. */
#ifndef PA_FORMATS_UTF8_CHECK_H
#define PA_FORMATS_UTF8_CHECK_H

#include <stdint.h>

#include "base/slice.h"

/* The length of the character that `text`, which is not empty, starts with; 0 if it is invalid. */
static inline size_t pa_utf8_valid_length(pa_slice text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text.at[0];
    if (lead < 0x80)
        return 1;
    size_t length = 2 + (size_t)(lead >= 0xE0) + (size_t)(lead >= 0xF0);
    if (lead < 0xC0 || lead > 0xF4 || text.length < length)
        return 0;
    uint32_t point = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text.at[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (text.at[i] & 0x3F);
    }
    bool is_surrogate = point >= 0xD800 && point < 0xE000;
    return point >= least[length] && point <= 0x10FFFF && !is_surrogate ? length : 0;
}

#endif
