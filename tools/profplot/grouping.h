/* Sorting series into panels. */
#ifndef PROFPLOT_GROUPING_H
#define PROFPLOT_GROUPING_H

#include "profplot/panel.h"

enum {
    MOST_PANELS = 16
};

typedef struct panels {
    panel items[MOST_PANELS];
    size_t count;
    size_t left_out;     /* series */
    text left_out_names; /* the first few */
} panels;

/* Series without times come last. Runs that are compared share a panel for each name. */
void group_series(panels *all, const plot *job);

void drop_last_panel(panels *all);
void panels_free(panels *all);

#endif
