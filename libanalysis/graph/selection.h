/* A selection's rules, for the code that applies them. */
#ifndef PA_GRAPH_SELECTION_H
#define PA_GRAPH_SELECTION_H

#include "analysis/select.h"
#include "base/arena.h"
#include "base/array.h"

typedef struct pa_rule {
    pa_filter filter;
    const char *argument;
    const char *replacement; /* of a path prefix; empty where the prefix is stripped */
    double from_seconds, to_seconds;
} pa_rule;

struct pa_selection {
    PA_ARRAY(pa_rule) rules;
    pa_arena text;
};

#endif
