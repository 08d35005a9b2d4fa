/* What every kind of plot is given. Each ends the program if the input does not suit it. */
#ifndef PROFPLOT_PLOT_H
#define PROFPLOT_PLOT_H

#include "analysis/analysis.h"
#include "profplot/page.h"

typedef struct run {
    const char *name;
    pa_profile *profile;
    pa_timeline *timeline;
} run;

typedef struct plot {
    page sheet;
    run *runs; /* several only if they are compared */
    size_t run_count;
    const char *series_pattern;
    pa_view_options view;
    pa_table *table; /* of the view that the plot ran, if any */
} plot;

typedef void plot_fn(plot *job);

plot_fn plot_utilization;
plot_fn plot_timeline;
plot_fn plot_flame;
plot_fn plot_icicle;
plot_fn plot_bars;

PRINTF_LIKE(2) _Noreturn void fail_on_run(const run *faulty, const char *format, ...);

/* The name of the view that the library would choose. */
const char *fitting_view(const run *subject);

/* Runs a view into `job->table`, and adds its metric and total to the subtitle. */
const pa_table_info *run_view(plot *job, const char *name);

/* A row's function, or what a rest row stands for. */
void add_row_name(text *built, const pa_table *table, size_t row);

/* "json/encoder.py" for a Python library's file, and otherwise the last part of the path. */
const char *short_path(const char *path);

/* Such as "rank 1, MainThread (4711)". With several input files it starts with the track's. */
void add_track_name(text *built, const run *owner, const pa_timeline_track *track);

#endif
