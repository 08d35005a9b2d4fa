/* Colours that stay apart for colour-blind readers: Okabe and Ito's for lines, Paul Tol's light
 * scheme for boxes that carry text, and a ramp whose lightness alone gives the order. */
#ifndef PROFPLOT_PALETTE_H
#define PROFPLOT_PALETTE_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t colour; /* 0xRRGGBB */

typedef enum hue {
    HUE_BLUE,
    HUE_RED,
    HUE_GREEN,
    HUE_PURPLE,
    HUE_ORANGE,
    HUE_SKY,
    HUE_OLIVE,
    HUE_GREY,
    HUE_COUNT
} hue;

enum {
    TINT_COUNT = 8,
    TINT_OF_REST = TINT_COUNT,
    RAMP_STOPS = 5
};

typedef struct palette {
    colour paper, ink, muted, grid, frame;
    colour hues[HUE_COUNT];
    colour tints[TINT_COUNT + 1];
    colour tint_of_others; /* where the rest's tint has its own meaning */
    colour on_tint;
    colour ramp[RAMP_STOPS];
} palette;

const palette *palette_of(bool dark);

/* `share` runs from 0 to 1. */
colour blend(colour from, colour to, double share);
colour ramp_colour(const palette *colours, double share);

#endif
