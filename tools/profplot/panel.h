/* A panel: curves that share a heading and one or two vertical axes. */
#ifndef PROFPLOT_PANEL_H
#define PROFPLOT_PANEL_H

#include "profplot/curve.h"

#define AXIS_GUTTER 74.0

typedef struct panel {
    monitor home; /* MONITOR_CORES only for a heat map */
    curve *curves;
    size_t count;
    legend key;
    axis left, right;
} panel;

static inline bool panel_has_times(const panel *part) {
    return part->curves->series->has_times;
}

/* Whether it has both lines and bars, and so a second axis. */
bool panel_has_right_axis(const panel *part);

/* Once the curves are reduced: chooses the axes, and adds the limits to the legend. */
void panel_scale(panel *part, const palette *colours);

/* What it would like, without the legend. */
double panel_height(const panel *part);
void draw_panel(const canvas *c, const panel *part, box area);
void panel_free(panel *part);

#endif
