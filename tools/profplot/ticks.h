/* The moments that a program marked, as a row of markers. */
#ifndef PROFPLOT_TICKS_H
#define PROFPLOT_TICKS_H

#include "analysis/timeline.h"
#include "profplot/axis.h"

/* A tick has its label if there is room before the next. */
void draw_ticks(const canvas *c, const pa_timeline *timeline, const axis *time, box row);

#endif
