/* A comparison's result with its wording, which every output shares. All of it is printable text,
 * in which names stand between backquotes. */
#ifndef PROFDIFF_REPORT_H
#define PROFDIFF_REPORT_H

#include "analysis/compare.h"
#include "common/render/short_paths.h"
#include "common/text.h"

typedef struct report {
    const pa_diff *diff;
    const pa_diff_info *info;
    const pa_table *table;
    short_paths paths;
    text labels[2];  /* by pa_side: "old.prof", "main" */
    text verdict;    /* "1 regression", "No regression" */
    text overview;   /* "main (5 runs) → HEAD (5 runs): 231 ms → 243 ms, +5.2%" */
    text *sentences; /* by finding */
    text notes[8];   /* what the figures mean, and what the evidence allows */
    size_t note_count;
    uint64_t top; /* how many rows people want; 0 leaves it to the output */
    bool all;
} report;

/* A NULL label stands for the side's first path. */
report report_of(const pa_diff *diff, const char *const labels[2]);
void report_free(report *self);

/* "Regressions", "Unconfirmed", "New tests" or "Improvements". Findings come grouped by it. */
const char *finding_heading(const pa_finding *found);

#endif
