/* One item's runs, level and changes, over an axis of commits. */
#ifndef PROFPLOT_TREND_PANEL_H
#define PROFPLOT_TREND_PANEL_H

#include "history/trend.h"
#include "profplot/canvas.h"

#define COMMIT_AXIS_HEIGHT 32.0

typedef struct trend_figure {
    const canvas *c;
    const trend *t;
    const pa_changes *changes;
    bool cumulative;
} trend_figure;

bool has_runs_off_scale(const trend_figure *f, size_t item);

/* The area includes the heading, but not the labels to its left. */
void draw_trend_panel(const trend_figure *f, size_t item, box area);

/* Below the last panel, given the same area. */
void draw_commit_axis(const trend_figure *f, box area);

#endif
