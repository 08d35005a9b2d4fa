#include "codecs/series_reading.h"

#include <math.h>

#include "base/buffer.h"

bool pa_begin_series(pa_profile *profile) {
    profile->evidence |= PA_HAS_SERIES;
    return pa_profile_add_metric(profile, PA_SPAN_METRIC, "seconds", PA_CLOCK_WALL) != PA_NONE;
}

pa_series *pa_add_series(pa_profile *profile, const char *prefix, pa_slice name, const char *unit,
                         uint32_t track) {
    pa_buffer whole = {0};
    pa_series series = {.unit = unit, .track = track, .capacity = NAN};
    if (pa_buffer_append(&whole, pa_slice_of(prefix)) && pa_buffer_append(&whole, name))
        series.name = pa_profile_string(profile, pa_buffer_slice(&whole));
    pa_array_free(&whole);
    bool ok = series.name && pa_profile_import_string(profile, &series.unit) &&
              pa_array_push(&profile->series, series);
    return ok ? &profile->series.items[profile->series.count - 1] : NULL;
}
