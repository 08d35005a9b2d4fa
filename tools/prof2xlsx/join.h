/* Matching the rows of one view across runs. */
#ifndef PROF2XLSX_JOIN_H
#define PROF2XLSX_JOIN_H

#include "prof2xlsx/runs.h"

/* A row of one run's table. */
typedef struct entry {
    const struct joined_run *owner;
    size_t row;
} entry;

typedef struct joined_run {
    const pa_table *table; /* NULL if the run lacks the view */
    size_t index;
    size_t labels[MOST_LABELS], tie_breaker; /* columns */
    bool has_lines;                          /* its labels are then a function and a source line */
} joined_run;

/* The rows that are about one thing: at most one for each run, in the order of the runs. */
typedef struct match {
    const entry *entries;
    size_t count;
    double weight; /* set by the caller */
} match;

typedef struct join {
    joined_run *runs;
    entry *entries;
    match *matches;
    size_t count;
} join;

/* Rows match if their labels agree: of a function its name, file and object. So code that has moved
 * still matches. Only where one run has two such rows must the lines and the tie breaker agree too.
 */
join join_runs(const runs *all, sheet_id id);
void join_free(join *self);

/* The heaviest first, and otherwise as they first appear. */
void order_matches(join *self);

/* NULL if the run has no such row. */
const entry *entry_of_run(const match *among, size_t run_index);

#endif
