/* What the library can be asked to do with a file, as numbered steps: load it in some way, apply a
 * filter, and put the result to a use. The fuzzer and two unit tests walk them. */
#ifndef TESTS_FUZZ_STEPS_H
#define TESTS_FUZZ_STEPS_H

#include "analysis/analysis.h"
#include "base/slice.h"

/* Stands for a file's path. */
#define INPUT_NAME "input"

typedef struct outcome {
    pa_error err;
    uint64_t digest; /* of all that the step gave, every byte of which is read for it */
} outcome;

typedef enum loading {
    LOAD_LEAN,
    LOAD_WHOLE,
    LOAD_TWICE, /* merged with itself */
    LOADING_COUNT
} loading;

/* A NULL format lets the content decide. The caller frees the result, which is NULL on failure. */
pa_profile *step_load(pa_slice file, const char *format, loading how, outcome *result);

size_t filter_count(void);
pa_profile *step_filter(const pa_profile *profile, size_t filter, outcome *result);

/* Every view in three manners, every writer, every kind of comparison, and the timeline. */
size_t use_count(void);
const char *use_name(size_t use);
bool step_use(const pa_profile *profile, size_t use, outcome *result);

#endif
