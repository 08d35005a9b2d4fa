/* Summaries of a few runs' figures, and the tails of two distributions. */
#ifndef PA_COMPARE_STATISTICS_H
#define PA_COMPARE_STATISTICS_H

#include "compare/matched.h"

/* Of figures by run, over one side. The median needs room for a side's figures in `scratch`, and is
 * NaN if any of them is. */
double pa_mean(const double *figures, pa_run_range runs);
double pa_least(const double *figures, pa_run_range runs);
double pa_greatest(const double *figures, pa_run_range runs);
double pa_median(const double *figures, pa_run_range runs, double *scratch);

typedef struct pa_weighted {
    double value, weight;
} pa_weighted;

void pa_sort_weighted(pa_weighted *values, size_t count);

/* These take sorted values. The mean is of the middle half of the weight. */
double pa_weighted_quantile(const pa_weighted *values, size_t count, double fraction);
double pa_weighted_midmean(const pa_weighted *values, size_t count);

/* The chance of a value above this one. */
double pa_normal_tail(double z);
double pa_student_tail(double t, double freedom);

#endif
