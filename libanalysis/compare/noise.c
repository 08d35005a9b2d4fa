#include "compare/noise.h"

#include <math.h>

#include "base/number.h"

/* Go takes a sample of its heap in every so many bytes, unless told otherwise. */
#define HEAP_SAMPLE_BYTES (512.0 * 1024)

/* Weights that come to more "samples" than this are periods, or a tracer's exact times. */
#define MOST_SAMPLES 1e8

static const pa_metric *metric_called(const pa_profile *profile, pa_slice stem, const char *end,
                                      uint32_t *id) {
    for (*id = 0; *id < profile->metrics.count; ++*id) {
        const pa_metric *metric = pa_profile_metric(profile, *id);
        if (strncmp(metric->name, stem.at, stem.length) == 0 &&
            strcmp(metric->name + stem.length, end) == 0)
            return metric;
    }
    return NULL;
}

/* One sample weighs this much at most. */
static double least_weight(const pa_profile *profile, uint32_t metric) {
    double least = INFINITY;
    for (uint32_t sample = 0; sample < profile->stacks.samples.count; sample++) {
        double weight = pa_stacks_weight(&profile->stacks, sample, metric);
        least = weight > 0 ? fmin(least, weight) : least;
    }
    const pa_ledger *functions = &profile->totals.functions;
    for (uint32_t id = 0; (profile->evidence & PA_HAS_TOTALS) && id < functions->flags.count;
         id++) {
        double weight = pa_ledger_row(functions, metric, id).cost.self;
        least = weight > 0 ? fmin(least, weight) : least;
    }
    return least;
}

/* NaN unless the metric is one of a sampled heap's: alloc_space, inuse_objects and the like. */
static double heap_samples(const pa_profile *profile, const char *name) {
    const char *end = strrchr(name, '_');
    uint32_t id;
    const pa_metric *space =
        end ? metric_called(profile, pa_slice_between(name, end), "_space", &id) : NULL;
    return space ? space->selected / fmin(HEAP_SAMPLE_BYTES, least_weight(profile, id)) : NAN;
}

static double count_samples(const pa_profile *profile, uint32_t metric) {
    const pa_metric *about = pa_profile_metric(profile, metric);
    uint32_t id;
    const pa_metric *counted = metric_called(profile, pa_slice_of(about->name), ":samples", &id);
    if (!counted)
        counted = metric_called(profile, pa_slice_of("samples"), "", &id);
    if (!counted && strcmp(about->unit, "samples") == 0)
        counted = about;
    if (counted && counted->selected <= MOST_SAMPLES)
        return counted->selected;
    return about->selected / least_weight(profile, metric);
}

void pa_assess_noise(pa_run *run, const pa_profile *profile, uint32_t metric) {
    const pa_metric *about = pa_profile_metric(profile, metric);
    bool is_time = strcmp(about->unit, "seconds") == 0 || strstr(about->name, "Time");
    bool is_memory = strcmp(about->unit, "bytes") == 0 || strcmp(about->unit, "allocations") == 0;
    run->noise = PA_NOISE_TIMED;
    run->samples = NAN;
    if (!(profile->evidence & (PA_HAS_TOTALS | PA_HAS_STACKS)))
        return;
    if (profile->evidence & PA_HAS_CALLS) {
        run->noise = is_time ? PA_NOISE_TIMED : PA_NOISE_NONE;
        return;
    }
    double samples = heap_samples(profile, about->name);
    if (isnan(samples) && is_memory) {
        run->noise = PA_NOISE_NONE;
        return;
    }
    samples = isnan(samples) ? count_samples(profile, metric) : samples;
    if (samples <= MOST_SAMPLES) {
        run->noise = PA_NOISE_SAMPLED;
        run->samples = round(samples);
    }
}
