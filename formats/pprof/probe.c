#include "pprof/probe.h"

#include "codecs/protobuf.h"
#include "pprof/fields.h"

enum {
    FEWEST_FIELDS = 3,
    CHECKED_FIELDS = 16
};

/* A CPU profile starts with the words 0, 3 and 0, in its machine's size and byte order. */
static bool starts_with_legacy_words(pa_slice head) {
    for (size_t size = 4; size <= 8 && head.length >= 5 * size; size *= 2) {
        char little[24] = {0};
        char big[24] = {0};
        little[size] = big[2 * size - 1] = 3;
        if (memcmp(head.at, little, 3 * size) == 0 || memcmp(head.at, big, 3 * size) == 0)
            return true;
    }
    return false;
}

bool pa_pprof_is_legacy(pa_slice head) {
    static const char *const headings[] = {
        "heap profile:",
        "--- heapz",
        "--- contention",
        "--- mutex:",
        "--- threadz",
        "goroutine profile: total",
        "threadcreate profile: total",
    };
    for (size_t i = 0; i < PA_COUNT_OF(headings); i++)
        if (pa_slice_starts(head, headings[i]))
            return true;
    return starts_with_legacy_words(head);
}

/* Whether a message holds only varints and bytes, in fields below `limit`. */
static bool has_shape(pa_slice message, uint32_t limit, bool may_nest) {
    for (pa_wire_field field; pa_protobuf_field(&message, &field);)
        if (field.number >= limit ||
            (field.type != PA_WIRE_VARINT && (field.type != PA_WIRE_BYTES || !may_nest)))
            return false;
    return message.length == 0;
}

static bool belongs_in_profile(const pa_wire_field *field, bool *is_message) {
    static const uint8_t limits[PROFILE_FIELDS] = {
        [PROFILE_SAMPLE_TYPE] = VALUE_TYPE_FIELDS, [PROFILE_PERIOD_TYPE] = VALUE_TYPE_FIELDS,
        [PROFILE_SAMPLE] = SAMPLE_FIELDS,          [PROFILE_MAPPING] = MAPPING_FIELDS,
        [PROFILE_LOCATION] = LOCATION_FIELDS,      [PROFILE_FUNCTION] = FUNCTION_FIELDS,
    };
    uint32_t number = field->number;
    if (number >= PROFILE_FIELDS)
        return false;
    *is_message = limits[number] != 0;
    if (field->type == PA_WIRE_VARINT)
        return !*is_message && number != PROFILE_STRING;
    if (field->type != PA_WIRE_BYTES)
        return false;
    if (!*is_message)
        return number == PROFILE_STRING || number == PROFILE_COMMENT;
    return has_shape(field->bytes, limits[number],
                     number == PROFILE_SAMPLE || number == PROFILE_LOCATION);
}

/* Text can pass for varints and strings, but not for a message or for the empty first string: both
 * need control characters. */
pa_fit pa_pprof_probe(pa_slice head) {
    if (pa_pprof_is_legacy(head))
        return PA_FIT_LIKELY;
    size_t count = 0;
    bool has_mark = false;
    bool has_string = false;
    for (pa_wire_field field; count < CHECKED_FIELDS && pa_protobuf_field(&head, &field); count++) {
        bool is_message;
        if (!belongs_in_profile(&field, &is_message))
            return PA_FIT_NONE;
        bool is_first_string = field.number == PROFILE_STRING && !has_string;
        if (is_first_string && field.bytes.length)
            return PA_FIT_NONE;
        has_string |= is_first_string;
        has_mark |= is_first_string || (is_message && field.bytes.length);
    }
    bool goes_on = count == CHECKED_FIELDS || pa_protobuf_is_cut(head);
    return count >= FEWEST_FIELDS && has_mark && goes_on ? PA_FIT_LIKELY : PA_FIT_NONE;
}
