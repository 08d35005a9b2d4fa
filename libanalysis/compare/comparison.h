/* The runs as they were added, before any is matched with another. */
#ifndef PA_COMPARE_COMPARISON_H
#define PA_COMPARE_COMPARISON_H

#include "analysis/compare.h"
#include "base/pool.h"

/* An item as some run spelled it. Strings are interned. */
typedef struct pa_spelling {
    const char *name, *file, *object, *detail;
    uint32_t line, column;
    uint32_t place; /* its file, or failing that its object */
    pa_role role;
} pa_spelling;

typedef struct pa_run_measure {
    uint32_t spelling;
    bool estimated;
    double self, cumulative, calls, primitive_calls;
} pa_run_measure;

typedef struct pa_kept_run {
    pa_run about; /* with interned strings, edges and nodes of its own, and no items */
    pa_side side;
    pa_run_measure *measures; /* in place of the items */
} pa_kept_run;

struct pa_comparison {
    pa_pool strings;
    pa_arena arena;
    PA_ARRAY(pa_spelling) spellings;
    pa_index spelling_index;
    PA_ARRAY(const char *) places; /* "" for items that have none */
    pa_index place_index;
    PA_ARRAY(pa_kept_run) runs;
    PA_ARRAY(pa_budget) budgets;
};

#endif
