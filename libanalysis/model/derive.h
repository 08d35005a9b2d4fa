/* Less detailed evidence from a profile's own: spans, then stacks, then totals. */
#ifndef PA_MODEL_DERIVE_H
#define PA_MODEL_DERIVE_H

#include "model/profile.h"

/* Which of the profile's metrics spans and events count in, and how they are grouped. */
pa_span_stacking pa_profile_span_stacking(const pa_profile *profile);

/* The profile's own stacks, or those that follow from its spans, in one metric or with PA_NONE in
 * all. These are made in `scratch`, which starts zeroed and which the caller frees. NULL on
 * failure. */
const pa_stacks *pa_profile_stacks(const pa_profile *profile, uint32_t metric, pa_stacks *scratch);

/* Whether the metric is the time of the profile's spans. */
static inline bool pa_profile_is_span_time(const pa_profile *profile, uint32_t metric) {
    return (profile->evidence & PA_HAS_SPANS) &&
           metric == pa_profile_span_stacking(profile).time_metric;
}

/* As pa_profile_stacks in the spans' time, but a stack that costs less than `least` may hold as its
 * own the time of those beneath it. A long trace has millions of those. */
const pa_stacks *pa_profile_costly_stacks(const pa_profile *profile, double least,
                                          pa_stacks *scratch);

/* These replace more detailed evidence, if there is any, by what follows from it. */
bool pa_profile_drop_to_stacks(pa_profile *profile);
bool pa_profile_drop_to_totals(pa_profile *profile);

/* The cost that the evidence holds. */
double pa_profile_sum(const pa_profile *profile, uint32_t metric);

/* Whether the selected total or a stored cost is infinite. */
bool pa_profile_overflows(const pa_profile *profile, uint32_t metric);

/* Whether the profile says who called whom. A dump made with subcalls=False could, but does not. */
bool pa_profile_has_call_graph(const pa_profile *profile);

#endif
