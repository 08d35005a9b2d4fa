#include "graph/selection.h"

#include "base/pattern.h"

pa_selection *pa_selection_new(void) {
    return calloc(1, sizeof(pa_selection));
}

void pa_selection_free(pa_selection *selection) {
    if (!selection)
        return;
    pa_array_free(&selection->rules);
    pa_arena_free(&selection->text);
    free(selection);
}

static bool parse_rule(pa_rule *rule, char *argument, pa_error *err) {
    char *equals;
    switch (rule->filter) {
    case PA_FILTER_MAP_PATH:
        equals = strchr(argument, '=');
        if (!equals || equals == argument)
            return pa_fail(err, PA_ERR_USAGE, "expected OLD=NEW, found '%s'", argument);
        *equals = '\0';
        rule->replacement = equals + 1;
        return true;
    case PA_FILTER_STRIP_PREFIX:
    case PA_FILTER_MINE:
        return *argument || pa_fail(err, PA_ERR_USAGE, "expected a folder, found nothing");
    case PA_FILTER_ROOT:
    case PA_FILTER_FOCUS:
    case PA_FILTER_IGNORE:
    case PA_FILTER_HIDE:
        return pa_pattern_check(argument, err);
    }
    return pa_fail(err, PA_ERR_USAGE, "filter %d needs a newer libanalysis", (int)rule->filter);
}

bool pa_selection_add(pa_selection *selection, pa_filter filter, const char *argument,
                      pa_error *err) {
    pa_error_reset(err);
    char *copy = pa_arena_text(&selection->text, argument, strlen(argument));
    pa_rule rule = {filter, copy, ""};
    bool ok = copy && parse_rule(&rule, copy, err) && pa_array_push(&selection->rules, rule);
    pa_error_settle(err, ok);
    return ok;
}
