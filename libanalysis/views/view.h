/* What a view implements, and what it is given. */
#ifndef PA_VIEWS_VIEW_H
#define PA_VIEWS_VIEW_H

#include "analysis/load.h"
#include "analysis/view.h"
#include "table/order.h"

typedef struct pa_viewing {
    const pa_profile *profile;
    uint32_t metric;
    pa_view_options options;
    pa_sort_keys keys; /* the user's, then the view's own */
    pa_table *table;   /* empty, with the view's columns */
    pa_stacks stacked; /* by pa_viewing_stacks */
    pa_totals tallied; /* from stacks, by pa_viewing_totals */
    pa_error *err;
} pa_viewing;

#define PA_OPEN_MEANING "at least: an open block counts until the last time known"

typedef struct pa_view_kind {
    pa_about about;
    uint32_t needs_any;  /* PA_HAS_...: the profile must hold one of these */
    uint64_t load_flags; /* PA_LOAD_... */
    const pa_column_spec *columns;
    size_t column_count;
    const char *default_sort;     /* NULL for the order of adding */
    const char *estimate_meaning; /* NULL for the usual words */
    bool has_own_metric;
    bool inverts, peeks, skips, lists_each; /* it takes these options */
    /* Adds the rows and puts them in order. */
    bool (*run)(pa_viewing *viewing);
} pa_view_kind;

static inline const pa_function *pa_viewing_function(const pa_viewing *viewing, uint32_t id) {
    return id == PA_NONE ? NULL : &viewing->profile->functions.items[id];
}

#endif
