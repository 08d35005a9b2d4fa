#include "folded/survey.h"

#include "folded/frames.h"
#include "folded/lines.h"
#include "stream/lines.h"

enum {
    SURVEYED_LINES = 1000,
    CONVINCING_LINES = 3, /* fewer can all end in a number by chance */
};

typedef struct survey {
    size_t single, paired; /* lines that end in one number, and in two */
    size_t numbered;       /* paired lines in which the caller of the leaf ends in a number too */
    size_t phrases;        /* lines that end in one number, but may be a program's output */
    size_t foreign;
    bool has_stack;
} survey;

/* Prose and tables also have semicolons, but with a space or a number after them. */
static bool looks_like_stack(pa_slice stack) {
    const char *last = pa_find_last((pa_slice){stack.at, stack.length ? stack.length - 1 : 0}, ';');
    if (!last)
        return pa_folded_frame_has_file(stack);
    return !pa_is_blank(last[1]) && (!pa_is_digit(last[1]) || pa_slice_find(stack, ";0x"));
}

static bool has_numbered_caller(pa_slice stack) {
    const char *last = pa_find_last(stack, ';');
    pa_slice callers = pa_slice_between(stack.at, last ? last : stack.at);
    double number;
    return pa_folded_take_weight(&callers, &number);
}

static void survey_line(survey *found, pa_slice line, bool is_terminated) {
    bool may_be_cut = !is_terminated && found->has_stack;
    if (may_be_cut || pa_folded_is_blank_or_comment(line))
        return;
    double weight;
    if (!pa_folded_take_weight(&line, &weight)) {
        found->foreign++;
        return;
    }
    if (pa_folded_take_weight(&line, &weight)) {
        found->paired++;
        found->numbered += has_numbered_caller(line);
    } else if (!pa_find_last(line, ';') && pa_folded_reads_as_prose(line)) {
        found->phrases++;
    } else {
        found->single++;
    }
    found->has_stack = found->has_stack || looks_like_stack(line);
}

static survey survey_head(pa_slice head) {
    survey found = {0};
    pa_folded_joiner joiner = {0};
    pa_lines lines;
    pa_lines_of_head(&lines, head);
    bool ok = true;
    for (pa_slice line; ok && (lines.number < SURVEYED_LINES || joiner.line_count) &&
                        pa_lines_next(&lines, &line);) {
        if (joiner.line_count && !pa_folded_joins(&joiner, line))
            survey_line(&found, pa_folded_take_joined(&joiner), true);
        if (joiner.line_count || (lines.number <= SURVEYED_LINES && pa_folded_is_continued(line)))
            ok = pa_folded_join(&joiner, line);
        else
            survey_line(&found, line, lines.terminated);
    }
    survey_line(&found, pa_folded_take_joined(&joiner), lines.terminated);
    pa_lines_close(&lines);
    pa_array_free(&joiner.text);
    return found;
}

static bool is_folded(survey found) {
    return found.has_stack && found.single + found.paired + found.phrases >= 2 * found.foreign;
}

/* A stray line with one number is more likely damage than proof. */
static bool is_differential(survey found) {
    return found.paired > 10 * found.single && found.paired > 2 * found.numbered;
}

static bool is_in_doubt(survey found) {
    if (is_differential(found))
        return found.single || found.numbered || found.paired < CONVINCING_LINES;
    return found.paired > 2 * found.single;
}

static bool says_it_is_empty(pa_slice head) {
    if (!pa_slice_skip(&head, PA_FOLDED_NOTHING))
        return false;
    while (pa_slice_skip(&head, "\r") || pa_slice_skip(&head, "\n"))
        continue;
    return head.length == 0;
}

pa_folded_form pa_folded_survey(pa_slice head) {
    if (says_it_is_empty(head))
        return (pa_folded_form){.is_folded = true, .is_empty = true};
    survey found = survey_head(head);
    return (pa_folded_form){.is_folded = is_folded(found),
                            .is_differential = is_differential(found),
                            .is_in_doubt = is_in_doubt(found)};
}
