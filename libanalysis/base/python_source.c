#include "base/python_source.h"

enum {
    TAB_STOP = 8
};

size_t pa_indentation(pa_slice line) {
    size_t column = 0;
    for (size_t i = 0; i < line.length && pa_is_blank(line.at[i]); i++)
        column += line.at[i] == '\t' ? TAB_STOP - column % TAB_STOP : 1;
    return column;
}

bool pa_is_python_code(pa_slice line) {
    line = pa_slice_trim(line);
    return line.length && *line.at != '#';
}

static bool is_identifier_byte(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || pa_is_digit(c) ||
           (c & 0x80);
}

pa_slice pa_python_identifier(pa_slice text) {
    size_t length = 0;
    while (length < text.length && is_identifier_byte(text.at[length]))
        length++;
    return (pa_slice){text.at, length};
}

pa_slice pa_python_definition(pa_slice line) {
    pa_slice keyword = pa_slice_word(&line);
    if (pa_slice_is(keyword, "async"))
        keyword = pa_slice_word(&line);
    bool defines = pa_slice_is(keyword, "def") || pa_slice_is(keyword, "class");
    return pa_python_identifier(defines ? pa_slice_trim(line) : pa_slice_of(""));
}
