/* Looking inside a pickle's values. */
#include <math.h>

#include "codecs/pickle.h"
#include "codecs/pickle_ops.h"

static pa_pickle_value object_part(pa_pickle_value object, size_t part) {
    return object.type == PA_PICKLE_OBJECT && part < object.count ? object.as.items[part]
                                                                  : (pa_pickle_value){0};
}

const char *pa_pickle_class(pa_pickle_value object) {
    pa_pickle_value class = object_part(object, PA_PICKLE_OBJECT_CLASS);
    return class.type == PA_PICKLE_CLASS ? class.as.text : NULL;
}

pa_pickle_value pa_pickle_arguments(pa_pickle_value object) {
    return object_part(object, PA_PICKLE_OBJECT_ARGUMENTS);
}

pa_pickle_value pa_pickle_state(pa_pickle_value object) {
    return object_part(object, PA_PICKLE_OBJECT_STATE);
}

double pa_pickle_number(pa_pickle_value value) {
    return value.type == PA_PICKLE_NUMBER && isfinite(value.as.number) ? value.as.number : NAN;
}

pa_pickle_value pa_pickle_get(pa_pickle_value owner, const char *key) {
    pa_pickle_value dict = owner.type == PA_PICKLE_OBJECT ? pa_pickle_state(owner) : owner;
    for (size_t i = pa_pickle_length(dict); i--;) {
        const char *text = pa_pickle_text(pa_pickle_key_at(dict, i));
        if (text && strcmp(text, key) == 0)
            return pa_pickle_value_at(dict, i);
    }
    return (pa_pickle_value){0};
}
