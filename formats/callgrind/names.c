#include "callgrind/names.h"

#include <inttypes.h>

#include "base/number.h"

static const pa_concern name_undefined = {"undefined-name", true};

static bool intern(pa_profile *profile, pa_slice text, pa_slice *name) {
    const char *interned =
        pa_profile_string(profile, pa_slice_is(text, "???") ? pa_slice_of("") : text);
    if (interned)
        *name = pa_slice_of(interned);
    return interned != NULL;
}

/* `(below main)` is a plain name. */
static bool take_number(pa_slice *value, pa_slice *digits) {
    pa_slice rest = *value;
    uint64_t number;
    if (!pa_slice_skip(&rest, "("))
        return false;
    *digits = pa_slice_field(&rest, ')');
    if (!pa_parse_unsigned(*digits, &number))
        return false;
    *value = pa_slice_trim(rest);
    return true;
}

bool pa_callgrind_name(pa_callgrind_names *table, pa_reading *reading, uint64_t line,
                       pa_slice value, pa_slice *name) {
    pa_slice text = value = pa_slice_trim(value);
    pa_slice digits;
    if (!take_number(&text, &digits))
        return intern(reading->profile, text, name);
    uint32_t place = pa_text_ids_find(&table->places, digits);
    if (!text.length && place != PA_NONE) {
        *name = table->names.items[place];
        return true;
    }
    if (!text.length)
        return intern(reading->profile, value, name) &&
               pa_reading_warn(reading, &name_undefined, 1,
                               "line %" PRIu64 ": no earlier line says what %.40s stands for", line,
                               name->at);
    if (!intern(reading->profile, text, name))
        return false;
    if (place != PA_NONE) {
        table->names.items[place] = *name;
        return true;
    }
    return pa_array_push(&table->names, *name) &&
           pa_text_ids_add(&table->places, digits, (uint32_t)table->names.count - 1) != PA_NONE;
}

void pa_callgrind_names_free(pa_callgrind_names *table) {
    pa_text_ids_free(&table->places);
    pa_array_free(&table->names);
}
