/* The summary is a list of findings. Each file here adds those of one kind, and adds none that its
 * evidence cannot support. */
#ifndef PA_VIEWS_SUMMARY_H
#define PA_VIEWS_SUMMARY_H

#include "base/buffer.h"
#include "views/call_rows.h"

typedef struct pa_finding {
    const char *topic; /* stable, for programs */
    double value;
    const char *unit; /* NULL for the table's metric, whose selected cost then gives the share */
    double share;     /* with a unit; NaN for none */
    bool estimated;
    const char *options; /* that show more */
    const char *pattern; /* if not NULL, text that the last option is to match literally */
    /* How well it explains the cost: the weightiest finding leads the summary. 0 for one that
     * names no cause. */
    double weight;
} pa_finding;

typedef struct pa_summary {
    pa_viewing *viewing;
    const pa_profile *profile;
    double whole; /* the selected cost */
    uint32_t leading_row;
    double leading_weight;
} pa_summary;

/* Parts of the cost below this share are not worth a line. */
#define PA_NOTEWORTHY_SHARE 0.02

/* A share of a tiny whole rounds to 0, and no function stands behind a cost of 0. */
static inline bool pa_is_noteworthy(const pa_summary *summary, double cost) {
    return cost > 0 && cost >= PA_NOTEWORTHY_SHARE * summary->whole;
}

PA_PRINTF(3) bool pa_summary_add(pa_summary *summary, pa_finding finding, const char *format, ...);

/* A name cut to a length that suits a sentence, between two characters. */
typedef struct pa_short_name {
    char text[72];
} pa_short_name;

pa_short_name pa_summary_name(const char *name);

/* Runs another view on the same profile, in the same metric unless it has its own. NULL on failure.
 */
pa_table *pa_summary_consult(const pa_summary *summary, const char *view, pa_view_options options);

/* Imports against work, and waiting against computing. */
bool pa_summarize_activity(pa_summary *summary, pa_call_graph graph);

/* The user's code against each library. */
bool pa_summarize_owners(pa_summary *summary, pa_call_graph graph);

/* The hottest path and line. */
bool pa_summarize_hot_spots(pa_summary *summary);

/* Blocks, devices and leaks. */
bool pa_summarize_timeline(pa_summary *summary);

#endif
