/* From records in the order of writing to the spans, instances and ticks of the model. */
#include "trace/nest_spans.h"

#include "base/bisect.h"
#include "base/sort.h"
#include "model/nesting.h"

static const pa_concern open_blocks = {"unfinished-span", true};
static const pa_concern overlapping = {"overlapping-spans", false};
static const pa_concern clipped = {"clipped-spans", true};
static const pa_concern stray_ticks = {"missing-block", true};

/* Marks beside a piece's PA_SPAN_ flags. */
enum {
    IS_CONTINUED = 1 << 6,
    IS_DESCRIBED = 1 << 7,
};

uint32_t pa_trace_find_span(const pa_span_list *pieces, uint32_t track, uint32_t number) {
    uint64_t wanted = pa_trace_span_key((pa_span){.track = track, .instance = number});
    size_t at;
    PA_BISECT(at, pieces->count, pa_trace_span_key(pieces->items[at]) < wanted);
    bool found = at < pieces->count && pa_trace_span_key(pieces->items[at]) == wanted;
    return found ? (uint32_t)at : PA_NONE;
}

static int by_key(const void *context, uint32_t a, uint32_t b) {
    uint64_t left = pa_trace_span_key(((const pa_span *)context)[a]);
    uint64_t right = pa_trace_span_key(((const pa_span *)context)[b]);
    return PA_COMPARE(left, right);
}

/* Of the records of one span, the last is kept. */
static bool sort_pieces(pa_spans *spans) {
    const pa_span *pieces = spans->pieces.items;
    size_t count = spans->pieces.count;
    uint32_t *order = pa_sorted_ids(count, by_key, pieces);
    pa_spans sorted = {0};
    bool ok = order && pa_array_reserve(&sorted.pieces, count);
    for (size_t i = 0; ok && i < count; i++)
        if (i + 1 == count || by_key(pieces, order[i], order[i + 1]) != 0)
            ok = pa_array_push(&sorted.pieces, pieces[order[i]]) &&
                 pa_array_push(&sorted.instances, spans->instances.items[order[i]]);
    free(order);
    pa_array_free(&spans->pieces);
    pa_array_free(&spans->instances);
    spans->pieces = sorted.pieces;
    spans->instances = sorted.instances;
    return ok;
}

static int by_time(const void *context, uint32_t a, uint32_t b) {
    const pa_trace_tick *ticks = context;
    return PA_COMPARE(ticks[a].tick.time, ticks[b].tick.time);
}

/* A description is a tick at its block's start, once however often the block was written. The
 * tick's instance is a piece as yet. */
static bool place_tick(pa_trace_reading *trace, pa_trace_tick found) {
    pa_spans *spans = &trace->profile->spans;
    uint32_t piece = pa_trace_find_span(&spans->pieces, found.track, found.tick.instance);
    if (piece >= spans->instances.count)
        return pa_reading_warn(trace->reading, &stray_ticks, 1,
                               "skipped the tick '%.200s', whose block is not in the trace",
                               found.tick.label ? found.tick.label : "");
    if (found.is_description && spans->instances.items[piece] & IS_DESCRIBED)
        return true;
    spans->instances.items[piece] |= found.is_description ? IS_DESCRIBED : 0U;
    found.tick.instance = piece;
    return pa_array_push(&spans->ticks, found.tick);
}

static bool place_ticks(pa_trace_reading *trace) {
    uint32_t *order = pa_sorted_ids(trace->ticks.count, by_time, trace->ticks.items);
    bool ok = order != NULL;
    for (size_t i = 0; ok && i < trace->ticks.count; i++)
        ok = place_tick(trace, trace->ticks.items[order[i]]);
    free(order);
    return ok;
}

/* Sets each piece's entry to 1 more than the piece that it continues. One whose link does not hold
 * is an instance of its own. */
static void follow_links(const pa_trace_reading *trace, uint32_t *after) {
    pa_spans *spans = &trace->profile->spans;
    const pa_span *pieces = spans->pieces.items;
    for (size_t i = 0; i < trace->links.count; i++) {
        pa_trace_link link = trace->links.items[i];
        uint32_t own = pa_trace_find_span(&spans->pieces, link.track, link.number);
        uint32_t previous = pa_trace_find_span(&spans->pieces, link.track, link.previous);
        if (own == PA_NONE || previous >= own || spans->instances.items[previous] & IS_CONTINUED ||
            pieces[previous].function != pieces[own].function ||
            pa_span_end(pieces[previous]) > pieces[own].start)
            continue;
        spans->instances.items[previous] |= IS_CONTINUED;
        after[own] = previous + 1;
    }
}

static uint8_t instance_flags(uint8_t flags) {
    return (uint8_t)((flags & PA_SPAN_IS_OPEN ? PA_INSTANCE_OPEN : 0) |
                     (flags & PA_SPAN_FAILED ? PA_INSTANCE_FAILED : 0));
}

static bool number_instances(const pa_trace_reading *trace) {
    pa_spans *spans = &trace->profile->spans;
    pa_span *pieces = spans->pieces.items;
    uint32_t *after = trace->links.count ? calloc(spans->pieces.count + 1, sizeof *after) : NULL;
    if (trace->links.count && !after)
        return false;
    if (after)
        follow_links(trace, after);
    uint32_t count = 0;
    for (size_t i = 0; i < spans->pieces.count; i++) {
        pieces[i].instance = after && after[i] ? pieces[after[i] - 1].instance : count++;
        spans->instances.items[pieces[i].instance] = instance_flags(spans->instances.items[i]);
    }
    spans->instances.count = count;
    free(after);
    for (size_t i = 0; i < spans->ticks.count; i++)
        spans->ticks.items[i].instance = pieces[spans->ticks.items[i].instance].instance;
    return true;
}

/* Whether the pieces keep the rules of model/spans.h. */
static bool find_if_nested(const pa_span_list *pieces, bool *are_nested) {
    PA_ARRAY(const pa_span *) path = {0};
    bool ok = pa_array_reserve(&path, 1);
    bool nested = true;
    for (size_t i = 0; ok && nested && i < pieces->count; i++) {
        const pa_span *span = &pieces->items[i];
        if (i > 0 && span->track != span[-1].track)
            path.count = 0;
        nested = span->depth <= path.count;
        if (nested && span->depth < path.count)
            nested = span->start >= pa_span_end(*path.items[span->depth]);
        if (nested && span->depth > 0) {
            const pa_span *parent = path.items[span->depth - 1];
            nested = span->start >= parent->start && pa_span_end(*span) <= pa_span_end(*parent);
        }
        path.count = nested ? span->depth : 0;
        ok = pa_array_push(&path, span);
    }
    pa_array_free(&path);
    *are_nested = nested;
    return ok;
}

static bool nest_by_time(pa_trace_reading *trace) {
    pa_profile *profile = trace->profile;
    pa_nesting_outcome outcome;
    if (!pa_nest_spans(&profile->spans.pieces, profile->tracks.count, &outcome))
        return false;
    if (outcome.overlaps == 0)
        return true;
    return pa_reading_warn(trace->reading, &overlapping, outcome.overlaps,
                           "'%.200s' outlasts the block that it started in, so its rest counts "
                           "one level up",
                           profile->functions.items[outcome.first_overlap.function].name) &&
           (outcome.clipped == 0 ||
            pa_reading_warn(trace->reading, &clipped, outcome.clipped,
                            "so many blocks overlap that some were cut at their parent's end"));
}

/* A converted profile brings the warning that its own reader gave. */
static bool warn_of_open_blocks(pa_trace_reading *trace) {
    const pa_profile *profile = trace->profile;
    const pa_spans *spans = &profile->spans;
    for (size_t i = 0; i < spans->pieces.count; i++) {
        if (!(spans->instances.items[i] & PA_SPAN_IS_OPEN))
            continue;
        pa_span span = spans->pieces.items[i];
        uint32_t writer = trace->places.items[profile->tracks.items[span.track].origin].writer;
        if (!trace->writers.items[writer].has_summary &&
            !pa_reading_warn(trace->reading, &open_blocks, 1,
                             "the block '%.200s' has no recorded end, so it counts for as long as "
                             "it is known to have run",
                             profile->functions.items[span.function].name))
            return false;
    }
    return true;
}

bool pa_trace_settle_spans(pa_trace_reading *trace) {
    pa_spans *spans = &trace->profile->spans;
    if (trace->lacks_contexts)
        pa_stacks_free(&spans->contexts);
    bool nested;
    if ((trace->spans_are_unsorted && !sort_pieces(spans)) ||
        !find_if_nested(&spans->pieces, &nested))
        return false;
    /* Nesting by time takes each piece for an instance, so links between pieces cannot hold. */
    if (!nested)
        trace->links.count = 0;
    return warn_of_open_blocks(trace) && place_ticks(trace) && number_instances(trace) &&
           (nested || nest_by_time(trace));
}
