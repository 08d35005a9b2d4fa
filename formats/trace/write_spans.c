/* Spans and ticks. A span's number is its place among the pieces. */
#include "trace/writing.h"

typedef struct span_writer {
    pa_trace_writing *trace;
    uint32_t *latest; /* by instance: 1 more than its last piece so far, or 0 */
    uint32_t *after;  /* by piece: 1 more than the piece that it continues, or 0 */
    pa_ids path;      /* the pieces that enclose the next */
} span_writer;

static void add_span(span_writer *w, uint32_t piece) {
    pa_trace_writing *trace = w->trace;
    pa_span span = trace->profile->spans.pieces.items[piece];
    uint8_t marks = trace->profile->spans.instances.items[span.instance];
    uint32_t after = w->after[piece];
    uint32_t flags = (marks & PA_INSTANCE_OPEN ? PA_SPAN_IS_OPEN : 0U) |
                     (marks & PA_INSTANCE_FAILED ? PA_SPAN_FAILED : 0U) |
                     (after ? PA_SPAN_CONTINUES : 0U);
    uint32_t function = pa_trace_function_reference(trace, span.function);
    pa_draft_record(&trace->draft, PA_RECORDS_SPANS, (uint64_t)span.start,
                    (uint64_t)pa_span_end(span), piece, function,
                    pa_trace_track_reference(trace, span.track), span.depth, flags, 0,
                    after ? after - 1 : 0);
}

/* A name takes far longer to read than a span, so a chunk with many names takes more spans. */
static bool is_full(const pa_trace_writing *trace) {
    size_t span_bytes = trace->draft.tables[PA_RECORDS_SPANS].bytes.count;
    return pa_trace_chunk_is_full(trace) && (span_bytes >= 16 * (trace->draft.size - span_bytes) ||
                                             trace->draft.size >= 8 * PA_TRACE_CHUNK_SIZE);
}

/* A chunk starts with the spans that enclose its first, so none is misplaced if the chunk before
 * is lost. It then takes at least as many new ones, or deep nests would take quadratic room. */
static bool write_chunk(span_writer *w, uint32_t *next) {
    const pa_span_list *pieces = &w->trace->profile->spans.pieces;
    size_t repeated = pieces->items[*next].depth;
    for (size_t depth = 0; depth < repeated && depth < w->path.count; depth++)
        add_span(w, w->path.items[depth]);
    for (size_t added = 0; *next < pieces->count && (added <= repeated || !is_full(w->trace));
         added++, ++*next) {
        pa_span span = pieces->items[*next];
        w->after[*next] = w->latest[span.instance];
        w->latest[span.instance] = *next + 1;
        add_span(w, *next);
        pa_array_truncate(&w->path, span.depth);
        if (!pa_array_push(&w->path, *next))
            return false;
    }
    return pa_trace_put_chunk(w->trace, PA_CHUNK_SPANS);
}

/* A selection can leave the ticks of an instance that it took away. */
static bool write_ticks(span_writer *w) {
    pa_trace_writing *trace = w->trace;
    const pa_spans *spans = &trace->profile->spans;
    pa_draft *draft = &trace->draft;
    bool ok = true;
    for (size_t i = 0; ok && i < spans->ticks.count; i++) {
        pa_tick tick = spans->ticks.items[i];
        uint32_t latest = w->latest[tick.instance];
        if (latest)
            pa_draft_record(draft, PA_RECORDS_TICKS, (uint64_t)tick.time,
                            pa_trace_track_reference(trace, spans->pieces.items[latest - 1].track),
                            latest - 1, pa_draft_string(draft, tick.label),
                            pa_draft_string(draft, tick.position));
        if (pa_trace_chunk_is_full(trace) || i + 1 == spans->ticks.count)
            ok = pa_trace_put_chunk(trace, PA_CHUNK_SPANS);
    }
    return ok;
}

bool pa_trace_write_spans(pa_trace_writing *trace) {
    const pa_spans *spans = &trace->profile->spans;
    pa_arena *arena = &trace->writing->arena;
    span_writer w = {.trace = trace,
                     .latest = pa_arena_array(arena, uint32_t, spans->instances.count),
                     .after = pa_arena_array(arena, uint32_t, spans->pieces.count)};
    bool ok = !arena->failed;
    for (uint32_t next = 0; ok && next < spans->pieces.count;)
        ok = write_chunk(&w, &next);
    pa_array_free(&w.path);
    return ok && write_ticks(&w);
}
