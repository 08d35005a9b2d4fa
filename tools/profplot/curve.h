/* One series, reduced to the pixel columns of a panel, and the ways to draw it. */
#ifndef PROFPLOT_CURVE_H
#define PROFPLOT_CURVE_H

#include "profplot/axis.h"
#include "profplot/monitors.h"
#include "profplot/plot.h"

typedef struct curve {
    const run *owner;
    size_t index; /* in its timeline */
    const pa_timeline_series *series;
    const meaning *means;
    unsigned number;

    swatch look;
    colour shade;

    /* curve_reduce fills the rest. */
    pa_bucket *columns;
    size_t column_count;
    double least, greatest; /* NaN if it has no value */
    uint64_t values;
    bool dense; /* its values are too close together to draw each */
} curve;

void curve_reduce(curve *line, const canvas *c, const axis *across, double width);

/* Steps, since a value holds until the next. A dense curve is a band from the least value of each
 * column to the greatest, under a line of the mean. */
void draw_bands(const canvas *c, const curve *lines, size_t count, const axis *up, box area);
void draw_curve_line(const canvas *c, const curve *line, const axis *up, box area);

/* Translucent, up to the greatest value of each column. */
void draw_curve_bars(const canvas *c, const curve *line, const axis *up, box area);
colour bar_colour(const palette *colours, colour shade);

/* A row for each curve, from the top, coloured by the greatest percentage of each pixel. */
void draw_heat_map(const canvas *c, const curve *lines, size_t count, box area);

#endif
