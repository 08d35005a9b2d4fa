/* A list of counted warnings. A zeroed list is empty. */
#ifndef PA_MODEL_WARNINGS_H
#define PA_MODEL_WARNINGS_H

#include "analysis/profile.h"
#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

typedef struct pa_warnings {
    pa_arena text;
    PA_ARRAY(pa_warning) list;
} pa_warnings;

/* A kind of warning. Define one as a static constant beside the code that raises it. */
typedef struct pa_concern {
    const char *code;
    bool affects_data;
} pa_concern;

/* Warnings with the same code and file add their counts and keep the first message. */
PA_PRINTF(5)
bool pa_warn(pa_warnings *warnings, const pa_concern *concern, const char *file, uint64_t count,
             const char *format, ...);
bool pa_warnings_add_all(pa_warnings *warnings, const pa_warnings *others);
void pa_warnings_free(pa_warnings *warnings);

#endif
