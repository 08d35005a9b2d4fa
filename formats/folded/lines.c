#include "folded/lines.h"

#include "base/number.h"
#include "folded/frames.h"

enum {
    MOST_JOINED_LINES = 1000
};

bool pa_folded_take_weight(pa_slice *line, double *weight) {
    pa_slice rest = *line;
    if (!pa_parse_double(pa_take_last_word(&rest), weight) || *weight < 0)
        return false;
    *line = (pa_slice){rest.at, rest.length ? rest.length - 1 : 0};
    return true;
}

/* A frame can start with # too, as JavaScript's private methods do. */
bool pa_folded_is_blank_or_comment(pa_slice line) {
    line = pa_slice_trim(line);
    if (!pa_slice_skip(&line, "#"))
        return line.length == 0;
    double weight;
    return !line.length || pa_is_blank(*line.at) || !pa_folded_take_weight(&line, &weight);
}

bool pa_folded_reads_as_prose(pa_slice frame) {
    frame = pa_slice_trim(frame);
    if (pa_slice_ends(frame, ")") || pa_slice_ends(frame, "]") || pa_slice_ends(frame, ">") ||
        pa_slice_find(frame, "::"))
        return false;
    return pa_slice_find(frame, " ") || pa_slice_ends(frame, ":") || pa_slice_ends(frame, "=");
}

bool pa_folded_is_continued(pa_slice line) {
    if (!pa_slice_starts(line, "process "))
        return false;
    double weight;
    bool has_weight = pa_folded_take_weight(&line, &weight);
    while (pa_folded_take_weight(&line, &weight))
        continue;
    return pa_folded_has_open_command(line) || (!has_weight && pa_slice_ends(line, "\""));
}

bool pa_folded_joins(const pa_folded_joiner *joiner, pa_slice line) {
    return joiner->line_count && joiner->line_count < MOST_JOINED_LINES &&
           !pa_slice_starts(line, "process ") &&
           pa_folded_is_continued(pa_buffer_slice(&joiner->text));
}

bool pa_folded_join(pa_folded_joiner *joiner, pa_slice line) {
    return (joiner->line_count++ == 0 || pa_buffer_append(&joiner->text, pa_slice_of(" "))) &&
           pa_buffer_append(&joiner->text, line);
}

pa_slice pa_folded_take_joined(pa_folded_joiner *joiner) {
    pa_slice joined = pa_buffer_slice(&joiner->text);
    joiner->text.count = 0;
    joiner->line_count = 0;
    return joined;
}
