/* --config: budgets and patterns to ignore, from a JSON file. */
#ifndef PROFDIFF_CONFIG_H
#define PROFDIFF_CONFIG_H

#include "analysis/compare.h"

/* Sets the least share only where it is still 0. Ends the program on failure. */
void read_config(const char *path, pa_comparison *comparison, pa_judge_options *options);

#endif
