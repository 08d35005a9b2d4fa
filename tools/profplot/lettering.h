/* Text on the canvas. Strings may hold any bytes, and are never taken for markup. */
#ifndef PROFPLOT_LETTERING_H
#define PROFPLOT_LETTERING_H

#include "profplot/canvas.h"

typedef enum font {
    FONT_PLAIN,
    FONT_HEADING,
    FONT_TITLE
} font;

typedef enum anchor {
    ANCHOR_LEFT,
    ANCHOR_CENTRE,
    ANCHOR_RIGHT
} anchor;

typedef struct lettering {
    font face;
    colour shade;
    anchor side;
    double room; /* longer text ends in an ellipsis; 0 for no limit */
} lettering;

#define LINE_HEIGHT 16.0
#define LEAST_LABEL_WIDTH 26.0
#define LEAST_LABEL_HEIGHT 12.0

double measure_text(const canvas *c, const char *raw, font face);

/* `y` is the middle of the line. Gives the width that was drawn. */
double draw_text(const canvas *c, const char *raw, double x, double y, lettering style);

/* As draw_text, for a function's name, whose templates and arguments are the first to go. */
double draw_name(const canvas *c, const char *raw, double x, double y, lettering style);

/* Names a tinted box, if it is large enough. */
void label_box(const canvas *c, const char *raw, box area);

/* A paragraph of at most `lines` lines, the last of which may end in an ellipsis. */
int count_lines(const canvas *c, const char *raw, double width, int lines);
void draw_paragraph(const canvas *c, const char *raw, box area, colour shade);

#endif
