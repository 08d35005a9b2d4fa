/* Folded stacks, the input of flame graphs: frames from the root, then a weight, or the weights
 * before and after a change.
 *
 *     main;parse;read 12
 *     main;parse;read 12 7
 */
#include <inttypes.h>

#include "base/number.h"
#include "codecs/text_ids.h"
#include "folded/frames.h"
#include "reader.h"
#include "stream/lines.h"

enum {
    MOST_WEIGHTS = 2,
    MOST_JOINED_LINES = 1000,
    SURVEYED_LINES = 1000,
    CONVINCING_LINES = 3, /* fewer can all end in a number by chance */
};

static const pa_concern line_unreadable = {"unreadable-line", true};
static const pa_concern form_in_doubt = {"ambiguous-format", false};

static bool take_weight(pa_slice *line, double *weight) {
    pa_slice rest = *line;
    if (!pa_parse_double(pa_take_last_word(&rest), weight) || *weight < 0)
        return false;
    *line = (pa_slice){rest.at, rest.length ? rest.length - 1 : 0};
    return true;
}

/* A frame can start with # too, as JavaScript's private methods do. */
static bool is_blank_or_comment(pa_slice line) {
    line = pa_slice_trim(line);
    if (!pa_slice_skip(&line, "#"))
        return line.length == 0;
    double weight;
    return !line.length || pa_is_blank(*line.at) || !take_weight(&line, &weight);
}

static bool is_continued(pa_slice line) {
    if (!pa_slice_starts(line, "process "))
        return false;
    double weight;
    bool has_weight = take_weight(&line, &weight);
    while (take_weight(&line, &weight))
        continue;
    return pa_folded_has_open_command(line) || (!has_weight && pa_slice_ends(line, "\""));
}

static bool process_comes_next(pa_input *input) {
    return pa_input_need(input, strlen("process ")) &&
           pa_slice_starts(pa_input_at_hand(input), "process ");
}

/* As pa_lines_next, but joins the lines of a command such as `python -c` is given, which py-spy
 * writes as they are. */
static bool next_line(pa_lines *lines, pa_buffer *joined, pa_slice *line) {
    if (!pa_lines_next(lines, line))
        return false;
    if (!is_continued(*line))
        return true;
    joined->count = 0;
    bool ok = pa_buffer_append(joined, *line);
    for (int count = 1; ok && count < MOST_JOINED_LINES && is_continued(pa_buffer_slice(joined)) &&
                        !process_comes_next(lines->input) && pa_lines_next(lines, line);
         count++)
        ok = pa_buffer_append(joined, pa_slice_of(" ")) && pa_buffer_append(joined, *line);
    *line = pa_buffer_slice(joined);
    lines->failed |= !ok;
    return ok;
}

/* What the leading lines say about the file's form. */
typedef struct survey {
    size_t single, paired; /* lines that end in one number, and in two */
    size_t numbered;       /* paired lines in which the caller of the leaf ends in a number too */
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
    return take_weight(&callers, &number);
}

static void survey_line(survey *found, pa_slice line) {
    double weight;
    if (!take_weight(&line, &weight)) {
        found->foreign++;
        return;
    }
    if (take_weight(&line, &weight)) {
        found->paired++;
        found->numbered += has_numbered_caller(line);
    } else {
        found->single++;
    }
    found->has_stack = found->has_stack || looks_like_stack(line);
}

static survey survey_head(pa_slice head) {
    survey found = {0};
    pa_buffer joined = {0};
    pa_lines lines;
    pa_lines_of_head(&lines, head);
    for (pa_slice line; lines.number < SURVEYED_LINES && next_line(&lines, &joined, &line);) {
        bool may_be_cut = !lines.terminated && found.has_stack;
        if (!may_be_cut && !is_blank_or_comment(line))
            survey_line(&found, line);
    }
    pa_lines_close(&lines);
    pa_array_free(&joined);
    return found;
}

static bool is_folded(survey found) {
    return found.has_stack && found.single + found.paired >= 2 * found.foreign;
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

/* A frame of the previous stack. Files are usually sorted, so most of the next one is the same. */
typedef struct step {
    size_t end; /* of its text within the stack, with the semicolon */
    uint32_t node;
} step;

typedef struct parser {
    pa_reading *reading;
    pa_lines lines;
    uint32_t weight_count;
    pa_text_ids frames, tracks;
    pa_buffer joined, previous;
    PA_ARRAY(step) steps;
} parser;

/* Keeps the steps that `stack` shares with the previous one, and gives the last of them. */
static step keep_shared_steps(parser *p, pa_slice stack) {
    step shared = {0, PA_STACK_BASE};
    size_t count = 0;
    for (; count < p->steps.count; count++) {
        step next = p->steps.items[count];
        if (next.end > stack.length || memcmp(stack.at + shared.end, p->previous.items + shared.end,
                                              next.end - shared.end) != 0)
            break;
        shared = next;
    }
    p->steps.count = count;
    p->previous.count = shared.end;
    return shared;
}

static uint32_t frame_of(parser *p, pa_slice text) {
    uint32_t frame = pa_text_ids_find(&p->frames, text);
    return frame != PA_NONE
               ? frame
               : pa_text_ids_add(&p->frames, text, pa_folded_frame(p->reading->profile, text));
}

static uint32_t node_of(parser *p, pa_slice stack) {
    step last = keep_shared_steps(p, stack);
    pa_slice rest = pa_slice_after(stack, last.end);
    if (!pa_buffer_append(&p->previous, rest))
        return PA_NONE;
    while (rest.length) {
        pa_slice text = pa_slice_field(&rest, ';');
        if (pa_slice_trim(text).length)
            last.node = pa_stacks_node(&p->reading->profile->stacks, last.node, frame_of(p, text));
        last.end = stack.length - rest.length;
        if (rest.length && !pa_array_push(&p->steps, last))
            return PA_NONE;
    }
    return last.node;
}

static bool take_track(parser *p, pa_slice *stack, uint32_t *id) {
    const char *start = stack->at;
    pa_track_text track = pa_folded_take_track(stack);
    pa_slice text = pa_slice_between(start, stack->at);
    *id = text.length ? pa_text_ids_find(&p->tracks, text) : PA_NONE;
    if (*id != PA_NONE || !text.length)
        return true;
    *id = pa_text_ids_add(&p->tracks, text, pa_track_of_text(p->reading->profile, track));
    return *id != PA_NONE;
}

static const char *expected_ending(const parser *p) {
    return p->weight_count == 1 ? "a count" : "two counts";
}

static bool read_line(parser *p, pa_slice line) {
    double weights[MOST_WEIGHTS] = {0};
    bool whole = p->lines.terminated || p->reading->input->failure.code == PA_OK;
    for (uint32_t metric = p->weight_count; whole && metric-- > 0;)
        whole = take_weight(&line, &weights[metric]);
    if (!whole)
        return pa_reading_warn(p->reading, &line_unreadable, 1,
                               "line %" PRIu64 ": skipped a line that does not end in %s",
                               p->lines.number, expected_ending(p));
    pa_sample sample;
    if (!take_track(p, &line, &sample.track))
        return false;
    sample.node = node_of(p, line);
    uint32_t id = pa_reading_sample(p->reading, sample, NULL);
    for (uint32_t metric = 0; metric < p->weight_count; metric++)
        if (!pa_stacks_add_weight(&p->reading->profile->stacks, id, metric, weights[metric]))
            return false;
    return true;
}

static bool warn_of_doubt(const parser *p) {
    if (p->reading->options->format ||
        !is_in_doubt(survey_head(pa_input_at_hand(p->reading->input))))
        return true;
    return pa_reading_warn(p->reading, &form_in_doubt, 1,
                           "lines end in two numbers, and the first was read as %s; settle it "
                           "with --input-format folded or --input-format folded-diff",
                           p->weight_count == 1 ? "part of a name" : "the count before a change");
}

static bool read_stacks(pa_reading *reading, const char *const *metrics, uint32_t metric_count) {
    parser p = {.reading = reading, .weight_count = metric_count};
    pa_profile *profile = reading->profile;
    profile->evidence = PA_HAS_STACKS;
    profile->default_metric = metric_count - 1;
    bool ok = warn_of_doubt(&p);
    for (uint32_t metric = 0; ok && metric < metric_count; metric++)
        ok = pa_profile_add_metric(profile, metrics[metric], "samples", PA_CLOCK_UNSTATED) !=
             PA_NONE;
    pa_lines_open(&p.lines, reading->input);
    for (pa_slice line; ok && next_line(&p.lines, &p.joined, &line);)
        ok = is_blank_or_comment(line) || read_line(&p, line);
    ok = pa_lines_close(&p.lines) && ok &&
         (profile->stacks.samples.count ||
          pa_fail_at_line(reading->err, PA_ERR_MALFORMED, p.lines.number,
                          "reached the end without finding a stack that ends in %s",
                          expected_ending(&p)));
    pa_text_ids_free(&p.frames);
    pa_text_ids_free(&p.tracks);
    pa_array_free(&p.joined);
    pa_array_free(&p.previous);
    pa_array_free(&p.steps);
    return ok;
}

static bool read_plain(pa_reading *reading) {
    static const char *const metrics[] = {"samples"};
    reading->producer = "folded stacks";
    return read_stacks(reading, metrics, PA_COUNT_OF(metrics));
}

static bool read_differential(pa_reading *reading) {
    static const char *const metrics[MOST_WEIGHTS] = {"before", "after"};
    reading->producer = "differential folded stacks";
    return read_stacks(reading, metrics, PA_COUNT_OF(metrics));
}

static pa_fit probe_plain(pa_slice head) {
    survey found = survey_head(head);
    return is_folded(found) && !is_differential(found) ? PA_FIT_POSSIBLE : PA_FIT_NONE;
}

static pa_fit probe_differential(pa_slice head) {
    survey found = survey_head(head);
    return is_folded(found) && is_differential(found) ? PA_FIT_POSSIBLE : PA_FIT_NONE;
}

const pa_reader pa_reader_folded = {
    .about = {"folded", "folded stacks, from stackcollapse, py-spy and other samplers"},
    .probe = probe_plain,
    .read = read_plain,
    .salvages = true,
};

const pa_reader pa_reader_folded_diff = {
    .about = {"folded-diff", "folded stacks with two counts, before and after, from difffolded"},
    .probe = probe_differential,
    .read = read_differential,
    .salvages = true,
};
