/* How a profile's costs would differ if the same code ran again, judged by what it holds. */
#ifndef PA_COMPARE_NOISE_H
#define PA_COMPARE_NOISE_H

#include "analysis/compare.h"
#include "model/profile.h"

/* Sets the run's noise and samples. */
void pa_assess_noise(pa_run *run, const pa_profile *profile, uint32_t metric);

#endif
