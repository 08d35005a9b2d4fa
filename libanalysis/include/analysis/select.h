/* Choosing part of a profile. */
#ifndef ANALYSIS_SELECT_H
#define ANALYSIS_SELECT_H

#include "analysis/profile.h"

typedef struct pa_selection pa_selection;

/* Filters apply in the order paths, root, focus, ignore, hide and mine, whatever order they were
 * added in. Several of one kind are alternatives. A pattern is a PCRE2 expression, searched for in
 * a function's name, file and object, and, if it holds a colon, in "file:line(name)". */
typedef enum pa_filter {
    PA_FILTER_STRIP_PREFIX, /* a folder to remove from the front of paths */
    PA_FILTER_MAP_PATH,     /* "OLD=NEW": a folder to replace at the front of paths */
    PA_FILTER_ROOT,         /* keep stacks with a match, from the outermost match down */
    PA_FILTER_FOCUS,        /* keep stacks with a match */
    PA_FILTER_IGNORE,       /* drop stacks with a match */
    PA_FILTER_HIDE,         /* drop matching frames, charging their cost to the caller */
    PA_FILTER_MINE,         /* a folder: hide all code that is not in it */
} pa_filter;

/* The caller frees the result, which is NULL when memory is short. */
PA_API pa_selection *pa_selection_new(void);
PA_API void pa_selection_free(pa_selection *selection);
PA_API bool pa_selection_add(pa_selection *selection, pa_filter filter, const char *argument,
                             pa_error *err);

/* What the selection leaves of `profile`, which stays as it is. Figures that had to be split in
 * proportion are marked as estimates. The caller frees the result, which is NULL on failure. */
PA_API pa_profile *pa_select(const pa_profile *profile, const pa_selection *selection,
                             pa_error *err);

#endif
