#include "chrome/counters.h"

#include <math.h>

#include "codecs/json_text.h"

static uint32_t add_series(pa_profile *profile, uint32_t track, pa_slice name) {
    pa_series series = {.name = pa_profile_string(profile, name), .track = track, .capacity = NAN};
    return series.name && pa_array_push(&profile->series, series)
               ? (uint32_t)profile->series.count - 1
               : PA_NONE;
}

pa_series *pa_chrome_series(pa_chrome_counters *counters, pa_profile *profile, uint32_t track,
                            pa_slice group, pa_slice member) {
    pa_buffer *spelled = &counters->key;
    spelled->count = 0;
    if (!pa_buffer_append(spelled, (pa_slice){(const char *)&track, sizeof track}) ||
        !pa_buffer_append(spelled, group) ||
        !pa_buffer_append(spelled, pa_slice_of(group.length && member.length ? "." : "")) ||
        !pa_buffer_append(spelled, member))
        return NULL;
    pa_slice key = pa_buffer_slice(spelled);
    uint32_t id = pa_text_ids_find(&counters->ids, key);
    if (id == PA_NONE)
        id = pa_text_ids_add(&counters->ids, key,
                             add_series(profile, track, pa_slice_after(key, sizeof track)));
    return id == PA_NONE ? NULL : &profile->series.items[id];
}

/* An id tells apart counters of one name. A null, which has no text, starts a gap. */
bool pa_chrome_add_counter(pa_chrome_counters *counters, pa_profile *profile,
                           pa_chrome_event *event, uint32_t track) {
    if (event->id.count && !pa_buffer_printf(&event->name, "[%s]", event->id.items))
        return false;
    pa_slice name = pa_buffer_slice(&event->name);
    for (size_t i = 0; i < event->arguments.count; i++) {
        pa_slice member = pa_chrome_key_at(event, i);
        pa_slice text = pa_chrome_value_at(event, i);
        double value = NAN;
        if (text.length && !pa_json_parse_double(text, &value))
            continue;
        if (name.length && (pa_slice_is(member, "value") || pa_slice_equal(member, name)))
            member.length = 0;
        pa_series *series = pa_chrome_series(counters, profile, track, name, member);
        if (!series ||
            !pa_array_push(&series->points, (pa_point){event->time, isfinite(value) ? value : NAN}))
            return false;
    }
    return true;
}

bool pa_chrome_sort_series(pa_profile *profile) {
    for (size_t id = 0; id < profile->series.count; id++)
        if (!pa_sort_points(&profile->series.items[id].points))
            return false;
    return true;
}

void pa_chrome_counters_free(pa_chrome_counters *counters) {
    pa_array_free(&counters->key);
    pa_text_ids_free(&counters->ids);
}
