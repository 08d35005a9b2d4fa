/* Spans that are too short to draw one by one. Each few pixels of a row show their tints stacked
 * by share of the time, so that a fast loop reads as even bands and not as moiré. */
#ifndef PROFPLOT_SLIVERS_H
#define PROFPLOT_SLIVERS_H

#include "profplot/canvas.h"

#define NARROWEST_SPAN 3.0

typedef struct slivers {
    struct sliver_bin *bins;
    size_t bins_per_row;
    double left;
} slivers;

slivers slivers_new(size_t rows, double left, double width);
void slivers_add(slivers *all, size_t row, double from_x, double to_x, uint8_t tint);
void draw_slivers(const canvas *c, const slivers *all, size_t row, double y, double height);
void slivers_free(slivers *all);

#endif
