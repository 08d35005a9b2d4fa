/* Name compression: `(7) text` defines a number, and `(7)` uses it. A zeroed table is empty. */
#ifndef PA_FORMATS_CALLGRIND_NAMES_H
#define PA_FORMATS_CALLGRIND_NAMES_H

#include "codecs/text_ids.h"
#include "reader.h"

typedef struct pa_callgrind_names {
    pa_text_ids places; /* in `names`, by the number's text */
    PA_ARRAY(pa_slice) names;
} pa_callgrind_names;

/* Gives the name that a line's value stands for, which lives as long as the profile. It is empty
 * where the producer did not know it. */
bool pa_callgrind_name(pa_callgrind_names *table, pa_reading *reading, uint64_t line,
                       pa_slice value, pa_slice *name);

void pa_callgrind_names_free(pa_callgrind_names *table);

#endif
