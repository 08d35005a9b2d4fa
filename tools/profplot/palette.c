#include "profplot/palette.h"

#include <math.h>
#include <stddef.h>

static const palette light_palette = {
    .paper = 0xffffff,
    .ink = 0x1f2328,
    .muted = 0x636c76,
    .grid = 0xe9ecef,
    .frame = 0xb4bbc3,
    .hues = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x999933, 0x777777},
    .tints = {0x8fb9e3, 0xf19e85, 0xeedd88, 0x69c9ad, 0xffb7c5, 0xa8e2ff, 0xc9d65c, 0xc4b0dd,
              0xd8dadd},
    .tint_of_others = 0xe0c9a6,
    .on_tint = 0x14171a,
    .ramp = {0xeef3dc, 0xa1dab4, 0x41b6c4, 0x2c6fb0, 0x14205e},
};

static const palette dark_palette = {
    .paper = 0x14171c,
    .ink = 0xe6edf3,
    .muted = 0x9aa4af,
    .grid = 0x262b33,
    .frame = 0x4d5561,
    .hues = {0x4aa3e0, 0xf5843a, 0x2cc59a, 0xe08fbd, 0xf0c040, 0x9bd7f7, 0xb5b552, 0xa0a0a0},
    .tints = {0x77aadd, 0xee8866, 0xdccb78, 0x44bb99, 0xee9cad, 0x8ccfef, 0xb0c030, 0xb09ad0,
              0x868d96},
    .tint_of_others = 0xc2aa86,
    .on_tint = 0x0b0d10,
    .ramp = {0x252a4a, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725},
};

const palette *palette_of(bool dark) {
    return dark ? &dark_palette : &light_palette;
}

colour blend(colour from, colour to, double share) {
    colour mixed = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double level = (from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share;
        mixed |= (colour)(level + 0.5) << shift;
    }
    return mixed;
}

colour ramp_colour(const palette *colours, double share) {
    double place = fmin(fmax(share, 0), 1) * (RAMP_STOPS - 1);
    size_t stop = (size_t)fmin(place, RAMP_STOPS - 2);
    return blend(colours->ramp[stop], colours->ramp[stop + 1], place - (double)stop);
}
