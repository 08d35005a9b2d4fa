/* The text of `perf script`. A sample is a header that ends in its one frame, or a header, a call
 * chain and a blank line:
 *
 *     sorter 18183  2061.743512:     500250 cpu-clock:
 *                 13d7 fib+0x12 (/usr/bin/sorter)
 *                 1934 main+0x14 (/usr/bin/sorter)
 */
#include <inttypes.h>

#include "base/number.h"
#include "codecs/frame_text.h"
#include "perf_script/chain.h"
#include "perf_script/events.h"
#include "perf_script/layout.h"
#include "stream/lines.h"

static const pa_concern line_unreadable = {"unreadable-line", true};
static const pa_concern samples_lost = {"lost-samples", true};

typedef enum state {
    BETWEEN_SAMPLES,
    AFTER_HEADER, /* the chain holds the header's own frame, if any */
    IN_CHAIN,
    SKIPPING, /* the indented lines of something that is no sample */
} state;

typedef struct parser {
    pa_reading *reading;
    pa_lines lines;
    pa_script_layout layout;
    pa_script_events events;
    pa_script_chain chain;
    pa_text_ids tracks;
    state state;
    bool after_frame;     /* so a source line can follow */
    bool frames_enclosed; /* the last frame ended in an object */

    /* The sample being read. */
    pa_script_event event;
    uint32_t track;
    pa_moment moment;
    double weight;
} parser;

static bool warn_unreadable(const parser *p, const char *what) {
    return pa_reading_warn(p->reading, &line_unreadable, 1, "line %" PRIu64 ": %s", p->lines.number,
                           what);
}

static bool is_in_sample(const parser *p) {
    return p->state == AFTER_HEADER || p->state == IN_CHAIN;
}

static bool end_sample(parser *p) {
    bool had_sample = is_in_sample(p);
    p->state = BETWEEN_SAMPLES;
    if (!had_sample)
        return true;
    pa_stacks *stacks = &p->reading->profile->stacks;
    pa_sample sample = {pa_script_chain_take_node(&p->chain), p->track};
    uint32_t id = pa_reading_sample(p->reading, sample, p->layout.has_time ? &p->moment : NULL);
    return pa_stacks_add_weight(stacks, id, p->event.weight, p->weight) &&
           (p->event.samples == p->event.weight ||
            pa_stacks_add_weight(stacks, id, p->event.samples, 1));
}

static bool set_track(parser *p, pa_slice thread) {
    p->track = thread.length ? pa_text_ids_find(&p->tracks, thread) : PA_NONE;
    if (p->track != PA_NONE || !thread.length)
        return true;
    pa_track_text text = {.thread_name = thread};
    if (p->layout.has_ids)
        pa_script_take_ids(&text.thread_name, &text.process_id, &text.thread_id);
    p->track = pa_text_ids_add(&p->tracks, thread, pa_track_of_text(p->reading->profile, text));
    return p->track != PA_NONE;
}

/* Registers, instruction bytes and branches are printed after the frames. */
static const char *find_extra_fields(pa_slice text) {
    static const char *const starts[] = {" ABI:", " ilen:", " insn:", " 0x"};
    const char *first = NULL;
    for (size_t i = 0; i < PA_COUNT_OF(starts); i++) {
        const char *found = pa_slice_find(text, starts[i]);
        if (found && (!first || found < first))
            first = found;
    }
    return first;
}

static pa_slice without_extra_fields(pa_slice frame) {
    if (pa_slice_ends(frame, ")"))
        return frame;
    const char *object = pa_slice_find(frame, " (/");
    if (!object)
        object = pa_slice_find(frame, " ([");
    const char *close =
        object ? pa_slice_find(pa_slice_between(object, pa_slice_end(frame)), ") ") : NULL;
    const char *end = close ? close + 1 : find_extra_fields(frame);
    return end ? pa_slice_between(frame.at, end) : frame;
}

static bool add_frame(parser *p, pa_slice text) {
    uint64_t address = 0;
    if (!pa_script_take_address(&text, &address)) {
        text.length = 0;
        if (!warn_unreadable(p, "a frame is garbled, and counts as " PA_UNKNOWN_NAME))
            return false;
    }
    p->after_frame = true;
    p->frames_enclosed = pa_slice_ends(text, ")");
    return pa_script_chain_add(&p->chain, address, text);
}

static bool start_sample(parser *p, const pa_script_header *header) {
    if (!end_sample(p))
        return false;
    const pa_script_event *event = pa_script_event_of(&p->events, p->reading->profile, header);
    if (!event || !set_track(p, header->thread))
        return false;
    p->event = *event;
    p->moment = (pa_moment){header->time, 0};
    p->weight = header->has_period ? (double)header->period : 1;
    p->state = AFTER_HEADER;
    return !header->frame.length || add_frame(p, without_extra_fields(header->frame));
}

static bool read_chained_frame(parser *p, pa_slice line) {
    if (p->state == BETWEEN_SAMPLES && !p->layout.has_header &&
        !start_sample(p, &(pa_script_header){0}))
        return false;
    if (p->state == SKIPPING)
        return true;
    if (p->state == BETWEEN_SAMPLES) {
        p->state = SKIPPING;
        return warn_unreadable(p, "skipped a call chain that has no header");
    }
    if (p->state == AFTER_HEADER)
        p->chain.links.count = 0; /* the header's address was that of data */
    p->state = IN_CHAIN;
    return add_frame(p, line);
}

static bool read_record(parser *p, pa_slice record) {
    if (!end_sample(p))
        return false;
    p->state = SKIPPING;
    uint64_t count;
    if (!pa_slice_starts(record, "PERF_RECORD_LOST") ||
        !pa_parse_unsigned(pa_take_last_word(&record), &count))
        return true;
    return pa_reading_warn(p->reading, &samples_lost, count,
                           "line %" PRIu64 ": perf lost samples while it recorded",
                           p->lines.number);
}

/* Comments, the text of `-F +srccode`, and the fields that follow a chain. */
static bool is_remark(const parser *p, pa_slice line) {
    return *line.at == '#' || *line.at == '|' ||
           (p->state == IN_CHAIN && find_extra_fields(line) == line.at);
}

/* A padded comm has two blanks before it too, if it is 14 bytes long. */
static bool is_source_line(pa_slice line) {
    if (!pa_slice_starts(line, "  ") || pa_slice_starts(line, "   "))
        return false;
    pa_script_header header;
    return !pa_script_parse_header(line, &header) ||
           (!header.has_time && !header.event.length && !header.frame.length);
}

static bool skip_line(parser *p) {
    if (p->state != IN_CHAIN) {
        if (!end_sample(p))
            return false;
        p->state = SKIPPING;
    }
    return warn_unreadable(p, "skipped a line that is no part of a sample");
}

static bool read_line(parser *p, pa_slice line) {
    bool after_frame = p->after_frame;
    p->after_frame = false;
    if (line.length > 1 && *line.at == '\t')
        return read_chained_frame(p, line);
    if (!pa_slice_trim(line).length)
        return end_sample(p);
    if (after_frame && is_source_line(line))
        return pa_script_chain_add_source(&p->chain, line);
    if (p->layout.has_chains && pa_script_is_chained(line))
        return read_chained_frame(p, line);
    if (is_remark(p, line))
        return true;
    pa_slice record = pa_script_record(line);
    if (record.length)
        return read_record(p, record);
    pa_script_header header;
    if (pa_script_parse_header(line, &header) && pa_script_fits_layout(&header, &p->layout))
        return start_sample(p, &header);
    return (p->state == SKIPPING && is_source_line(line)) || skip_line(p);
}

/* An editor may drop the last line's end, but then that line ends as the ones before it did. */
static bool is_cut(const parser *p, pa_slice line) {
    if (p->lines.terminated)
        return false;
    if (p->reading->input->failure.code != PA_OK)
        return true;
    if (pa_slice_ends(line, ")") || !line.length || is_remark(p, line) ||
        (p->after_frame && is_source_line(line)))
        return false;
    return p->frames_enclosed || (p->layout.has_chains && p->state == BETWEEN_SAMPLES);
}

static bool drop_cut_sample(parser *p, pa_slice line) {
    if (p->state == IN_CHAIN || pa_slice_starts(line, "\t"))
        p->state = SKIPPING;
    return warn_unreadable(p, "skipped the last sample, which is cut short");
}

/* A process is called what its main thread was called last: before an exec, it has its parent's
 * name. */
static bool name_processes(pa_profile *profile) {
    size_t count = profile->tracks.count;
    pa_track *tracks = profile->tracks.items;
    pa_text_ids main_threads = {0};
    bool ok = true;
    for (uint32_t id = (uint32_t)count; ok && id-- > 0;) {
        const char *process = tracks[id].process_id;
        if (process && process == tracks[id].thread_id &&
            pa_text_ids_find(&main_threads, pa_slice_of(process)) == PA_NONE)
            ok = pa_text_ids_add(&main_threads, pa_slice_of(process), id) != PA_NONE;
    }
    /* Added again in their order, the tracks keep their ids and the index learns the names. */
    profile->tracks.count = 0;
    pa_index_free(&profile->track_index);
    for (size_t id = 0; ok && id < count; id++) {
        pa_track track = tracks[id];
        uint32_t leader = track.process_id
                              ? pa_text_ids_find(&main_threads, pa_slice_of(track.process_id))
                              : PA_NONE;
        if (leader != PA_NONE)
            track.process_name = tracks[leader].thread_name;
        ok = pa_profile_track(profile, track) != PA_NONE;
    }
    pa_text_ids_free(&main_threads);
    return ok;
}

static bool finish(parser *p) {
    pa_reading *reading = p->reading;
    if (!end_sample(p))
        return false;
    if (!reading->profile->stacks.samples.count)
        return pa_fail_at_line(reading->err, PA_ERR_MALFORMED, p->lines.number,
                               "reached the end without finding a whole sample");
    return pa_script_events_finish(&p->events, reading->profile) &&
           pa_script_chain_settle_files(&p->chain, reading) && name_processes(reading->profile);
}

static bool read_script(pa_reading *reading) {
    parser p = {.reading = reading, .chain.profile = reading->profile};
    reading->producer = "perf script";
    reading->profile->evidence = PA_HAS_STACKS;
    pa_lines_open(&p.lines, reading->input);
    p.layout = pa_script_survey(pa_input_at_hand(reading->input));
    bool ok = true;
    for (pa_slice line; ok && pa_lines_next(&p.lines, &line);)
        ok = is_cut(&p, line) ? drop_cut_sample(&p, line) : read_line(&p, line);
    ok = pa_lines_close(&p.lines) && ok && finish(&p);
    pa_script_events_free(&p.events);
    pa_script_chain_free(&p.chain);
    pa_text_ids_free(&p.tracks);
    return ok;
}

static pa_fit probe_script(pa_slice head) {
    return pa_script_survey(head).fit;
}

const pa_reader pa_reader_perf_script = {
    .about = {"perf-script", "the text that `perf script` prints, with any choice of fields"},
    .probe = probe_script,
    .read = read_script,
    .salvages = true,
};
