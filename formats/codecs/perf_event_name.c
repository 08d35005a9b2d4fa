#include "codecs/perf_event_name.h"

#include "codecs/frame_text.h"

static bool are_modifiers(pa_slice text) {
    static const char modifiers[] = "ukhIGHpPSDWebRX";
    for (size_t i = 0; i < text.length; i++)
        if (!memchr(modifiers, text.at[i], sizeof modifiers - 1))
            return false;
    return true;
}

/* These say how to sample. Any other term says what to count, as in `cpu/event=0x3c/`. */
static bool is_sampling_term(pa_slice term) {
    static const char *const names[] = {"period",     "freq",      "time",         "call-graph",
                                        "stack-size", "max-stack", "inherit",      "no-inherit",
                                        "overwrite",  "nr",        "no-overwrite", "branch_type"};
    pa_slice name = pa_slice_field(&term, '=');
    for (size_t i = 0; i < PA_COUNT_OF(names); i++)
        if (pa_slice_is(name, names[i]))
            return true;
    return false;
}

pa_slice pa_without_perf_modifiers(pa_slice event) {
    const char *colon = pa_find_last(event, ':');
    if (colon && colon > event.at &&
        are_modifiers(pa_slice_between(colon + 1, pa_slice_end(event))))
        event = pa_slice_between(event.at, colon);
    pa_slice rest = event;
    pa_slice name = pa_slice_field(&rest, '/');
    pa_slice terms = pa_slice_field(&rest, '/');
    if (!name.length || !are_modifiers(rest))
        return event;
    while (terms.length)
        if (!is_sampling_term(pa_slice_field(&terms, ',')))
            return pa_slice_between(event.at, rest.at);
    return name;
}
