/* Applying a selection: the filters in their order, each by the method that the evidence allows. */
#include "graph/filter_totals.h"
#include "graph/match.h"
#include "graph/paths.h"

typedef struct selector {
    pa_profile *profile;
    const pa_selection *selection;
    bool *matched; /* by function */
    pa_error *err;
} selector;

static bool has_rule(const pa_selection *selection, pa_filter filter) {
    for (size_t i = 0; i < selection->rules.count; i++)
        if (selection->rules.items[i].filter == filter)
            return true;
    return false;
}

static bool mark_matches(selector *s, pa_filter filter) {
    pa_profile *profile = s->profile;
    memset(s->matched, false, profile->functions.count);
    for (size_t i = 0; i < s->selection->rules.count; i++) {
        const pa_rule *rule = &s->selection->rules.items[i];
        if (rule->filter != filter)
            continue;
        if (filter == PA_FILTER_MINE
                ? !pa_find_own_code(profile, s->selection, rule->argument, s->matched)
                : !pa_match_functions(profile, rule->argument, s->matched, &profile->warnings,
                                      s->err))
            return false;
    }
    for (size_t id = 0; filter == PA_FILTER_MINE && id < profile->functions.count; id++)
        s->matched[id] = !s->matched[id];
    return true;
}

static bool apply(selector *s, pa_filter filter, const char *name) {
    pa_profile *profile = s->profile;
    if (!has_rule(s->selection, filter))
        return true;
    if (!(profile->evidence & PA_HAS_EDGES))
        return pa_fail(s->err, PA_ERR_EVIDENCE,
                       "the %s filter needs to know who called whom, which this profile does not "
                       "record",
                       name);
    if (!mark_matches(s, filter) ||
        !pa_filter_totals(&profile->totals, profile->default_metric,
                          filter == PA_FILTER_MINE ? PA_FILTER_HIDE : filter, s->matched))
        return false;
    for (uint32_t metric = 0; metric < profile->metrics.count; metric++)
        profile->metrics.items[metric].about.selected = pa_profile_sum(profile, metric);
    return true;
}

pa_profile *pa_select(const pa_profile *profile, const pa_selection *selection, pa_error *err) {
    pa_error_reset(err);
    if (!selection || selection->rules.count == 0)
        return pa_profile_retain(profile);
    selector s = {pa_rewrite_paths(profile, selection), selection,
                  malloc(profile->functions.count + 1), err};
    bool ok = s.profile && s.matched && apply(&s, PA_FILTER_ROOT, "root") &&
              apply(&s, PA_FILTER_FOCUS, "focus") && apply(&s, PA_FILTER_IGNORE, "ignore") &&
              apply(&s, PA_FILTER_HIDE, "hide") && apply(&s, PA_FILTER_MINE, "mine");
    free(s.matched);
    pa_error_settle(err, ok);
    if (ok)
        return s.profile;
    pa_profile_free(s.profile);
    return NULL;
}
