/* Hashes of all that a caller can see of the library's results. */
#ifndef TESTS_FUZZ_DIGEST_H
#define TESTS_FUZZ_DIGEST_H

#include "analysis/analysis.h"

void digest_bytes(uint64_t *digest, const void *bytes, size_t length);
void digest_warning(uint64_t *digest, const pa_warning *warning);
void digest_profile(uint64_t *digest, const pa_profile *profile);
void digest_table(uint64_t *digest, const pa_table *table);
void digest_diff(uint64_t *digest, const pa_diff *diff);
void digest_timeline(uint64_t *digest, const pa_timeline *timeline);

#endif
