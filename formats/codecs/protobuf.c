#include "codecs/protobuf.h"

typedef enum outcome {
    WHOLE,
    CUT,
    MALFORMED
} outcome;

static outcome blame_varint(pa_slice rest) {
    return rest.length < PA_LONGEST_VARINT ? CUT : MALFORMED;
}

static inline outcome parse_field(pa_slice rest, pa_wire_field *field) {
    uint64_t key;
    if (!pa_protobuf_varint(&rest, &key))
        return blame_varint(rest);
    if (key >> 3 == 0 || key > UINT32_MAX)
        return MALFORMED;
    *field = (pa_wire_field){(uint32_t)(key >> 3), (pa_wire_type)(key & 7), 0, rest};
    uint64_t length;
    switch (field->type) {
    case PA_WIRE_VARINT:
        if (!pa_protobuf_varint(&rest, &field->value))
            return blame_varint(rest);
        field->bytes.length -= rest.length;
        return WHOLE;
    case PA_WIRE_BYTES:
        if (!pa_protobuf_varint(&rest, &length))
            return blame_varint(rest);
        break;
    case PA_WIRE_FIXED64:
        length = 8;
        break;
    case PA_WIRE_FIXED32:
        length = 4;
        break;
    default:
        return MALFORMED;
    }
    field->bytes = (pa_slice){rest.at, (size_t)length};
    return length <= rest.length ? WHOLE : CUT;
}

bool pa_protobuf_field(pa_slice *rest, pa_wire_field *field) {
    if (parse_field(*rest, field) != WHOLE)
        return false;
    *rest = pa_slice_between(pa_slice_end(field->bytes), pa_slice_end(*rest));
    return true;
}

bool pa_protobuf_is_cut(pa_slice rest) {
    pa_wire_field field;
    return parse_field(rest, &field) == CUT;
}

bool pa_protobuf_values(pa_slice message, uint64_t *values, size_t count) {
    memset(values, 0, count * sizeof *values);
    for (pa_wire_field field; pa_protobuf_field(&message, &field);)
        if (field.number < count)
            values[field.number] = field.value;
    return message.length == 0;
}
