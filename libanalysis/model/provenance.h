/* Whose code a function is, judged by its path. */
#ifndef PA_MODEL_PROVENANCE_H
#define PA_MODEL_PROVENANCE_H

#include "analysis/profile.h"

typedef enum pa_provenance {
    PA_CODE_OTHER,    /* presumably the user's */
    PA_CODE_BUILT_IN, /* part of the interpreter, with no source */
    PA_CODE_STANDARD, /* the standard library */
    PA_CODE_PACKAGE,  /* an installed package */
} pa_provenance;

pa_provenance pa_provenance_of_path(const char *path);

static inline pa_provenance pa_provenance_of(const pa_function *function) {
    return function->file ? pa_provenance_of_path(function->file) : PA_CODE_OTHER;
}

/* Built-ins as cProfile, profile, yappi and the tracers spell them, and calls that wait for a GPU.
 */
extern const char pa_waiting_calls[];

static inline bool pa_is_separator(char c) {
    return c == '/' || c == '\\';
}

#endif
