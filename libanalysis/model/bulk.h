/* Many entries for a profile's dictionaries at once. A lookup in a large dictionary misses the
 * cache two or three times, and here those of a group are waited for together. */
#ifndef PA_MODEL_BULK_H
#define PA_MODEL_BULK_H

#include "model/profile.h"

enum {
    PA_BULK = 32 /* the most at a time */
};

/* As pa_profile_string for each. */
bool pa_profile_strings(pa_profile *profile, const pa_slice *texts, size_t count,
                        const char **interned);

/* As pa_profile_function for each. One without a name is passed over, and gets PA_NONE. */
bool pa_profile_functions(pa_profile *profile, const pa_function *functions, size_t count,
                          uint32_t *ids);

/* As pa_profile_import_function for each. It changes the functions' strings to the profile's. */
bool pa_profile_import_functions(pa_profile *profile, pa_function *functions, size_t count,
                                 uint32_t *ids);

#endif
