/* What a file's leading lines say about its form. */
#ifndef PA_FORMATS_FOLDED_SURVEY_H
#define PA_FORMATS_FOLDED_SURVEY_H

#include "base/slice.h"

typedef struct pa_folded_form {
    bool is_folded;
    bool is_empty; /* and says so */
    bool is_differential;
    bool is_in_doubt; /* whether it is differential */
} pa_folded_form;

pa_folded_form pa_folded_survey(pa_slice head);

#endif
