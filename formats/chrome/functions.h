/* The functions that events name. A zeroed struct is empty. */
#ifndef PA_CHROME_FUNCTIONS_H
#define PA_CHROME_FUNCTIONS_H

#include "chrome/event.h"
#include "model/profile.h"

enum {
    PA_CHROME_BATCH = 32
};

typedef struct pa_chrome_functions {
    pa_text_ids python, others;

    /* The profile's last spans, which have no function yet. */
    struct pa_chrome_waiting {
        pa_buffer name;
        uint32_t categories;
    } waiting[PA_CHROME_BATCH];
    size_t waiting_count;
} pa_chrome_functions;

/* PA_NONE on failure. */
uint32_t pa_chrome_function(pa_chrome_functions *functions, pa_profile *profile,
                            const pa_chrome_event *event);

/* Adds a whole event to the profile's spans. With many thousands of names, looking one up misses
 * the cache twice, and only a batch can wait for those together. So the span may lack its
 * function until pa_chrome_settle_functions, which must come before any other span is added. */
bool pa_chrome_add_span(pa_chrome_functions *functions, pa_profile *profile,
                        const pa_chrome_event *event, uint32_t track);
bool pa_chrome_settle_functions(pa_chrome_functions *functions, pa_profile *profile);

void pa_chrome_functions_free(pa_chrome_functions *functions);

#endif
