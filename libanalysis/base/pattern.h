/* Regular expressions, in the syntax that Python and Go users know. */
#ifndef PA_BASE_PATTERN_H
#define PA_BASE_PATTERN_H

#include "base/error.h"
#include "base/slice.h"

/* Matching uses memory inside the pattern, so one thread at a time may use it. */
typedef struct pa_pattern pa_pattern;

/* NULL on failure. */
pa_pattern *pa_pattern_compile(const char *text, pa_error *err);
void pa_pattern_free(pa_pattern *pattern);

/* Searches `subject`, which need not be valid UTF-8. It fails if the search takes too long. */
bool pa_pattern_search(pa_pattern *pattern, pa_slice subject, bool *found, pa_error *err);

/* Whether `text` compiles. */
bool pa_pattern_check(const char *text, pa_error *err);

#endif
