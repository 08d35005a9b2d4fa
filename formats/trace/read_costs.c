/* The chunks that list samples or rows, and then a column of their costs for each metric. */
#include <math.h>

#include "trace/reading.h"

/* Adds one cell of a column to the profile's sample or row `id`. */
typedef bool cell_fn(pa_trace_reading *trace, void *target, uint32_t id, uint32_t metric,
                     pa_slice record);

static inline bool read_columns(pa_trace_reading *trace, pa_records_kind kind, cell_fn *add,
                                void *target) {
    pa_chunk_content *content = &trace->content;
    for (size_t i = 0; i < content->all.count; i++) {
        const pa_records column = content->all.items[i];
        if (column.kind != kind)
            continue;
        uint32_t metric = pa_resolve(content, &content->metrics, column.subject);
        content->is_bad |= column.count != content->subjects.count;
        if (!pa_record_is_sound(content))
            continue;
        for (size_t row = 0; row < column.count; row++)
            if (content->subjects.items[row] != PA_NONE &&
                !add(trace, target, content->subjects.items[row], metric,
                     pa_record_at(&column, row)))
                return false;
    }
    return true;
}

static bool add_weight(pa_trace_reading *trace, void *stacks, uint32_t sample, uint32_t metric,
                       pa_slice record) {
    double weight = pa_field_double(record, 0);
    trace->content.is_bad |= !isfinite(weight);
    return !pa_record_is_sound(&trace->content) ||
           pa_stacks_add_weight(stacks, sample, metric, weight);
}

static bool add_calls(pa_trace_reading *trace, void *stacks, uint32_t sample, uint32_t metric,
                      pa_slice record) {
    double calls = pa_field_double(record, 0);
    trace->content.is_bad |= !isfinite(calls) || calls < 0;
    return !pa_record_is_sound(&trace->content) ||
           pa_stacks_add_calls(stacks, sample, metric, calls);
}

static bool read_samples(pa_trace_reading *trace) {
    pa_chunk_content *content = &trace->content;
    const pa_records *samples = &content->of[PA_RECORDS_SAMPLES];
    for (size_t i = 0; i < samples->count; i++) {
        pa_slice record = pa_record_at(samples, i);
        pa_sample sample;
        sample.node = pa_field_id_or(content, record, 0, &content->nodes, PA_STACK_BASE);
        sample.track = pa_field_id_or(content, record, 4, &content->tracks, PA_NONE);
        pa_moment moment = {0, 0};
        bool is_timed = !(trace->lacking & PA_HAS_TIMES);
        if (is_timed) {
            pa_slice times = pa_record_at(&content->of[PA_RECORDS_MOMENTS], i);
            moment.time = pa_field_time(content, times, 0);
            moment.duration = pa_field_time(content, times, 8);
            content->is_bad |= moment.duration < 0;
        }
        bool is_sound = pa_record_is_sound(content);
        uint32_t id = is_sound
                          ? pa_reading_sample(trace->reading, sample, is_timed ? &moment : NULL)
                          : PA_NONE;
        if ((is_sound && id == PA_NONE) || !pa_array_push(&content->subjects, id))
            return false;
    }
    return true;
}

static void note(pa_trace_reading *trace, uint32_t evidence, bool has_it) {
    if (has_it)
        trace->evidence |= evidence;
    else
        trace->lacking |= evidence;
}

bool pa_trace_read_stacks(pa_trace_reading *trace) {
    const pa_records *tables = trace->content.of;
    pa_stacks *stacks = &trace->profile->stacks;
    trace->evidence |= PA_HAS_STACKS;
    pa_trace_current_writer(trace)->has_costs = true;
    if (tables[PA_RECORDS_SAMPLES].count) {
        note(trace, PA_HAS_TIMES,
             tables[PA_RECORDS_MOMENTS].count == tables[PA_RECORDS_SAMPLES].count);
        note(trace, PA_HAS_CALLS, tables[PA_RECORDS_CALLS].at != NULL);
    }
    if (trace->lacking & PA_HAS_TIMES)
        pa_array_free(&stacks->moments);
    return pa_trace_read_nodes(trace, stacks) && read_samples(trace) &&
           read_columns(trace, PA_RECORDS_WEIGHTS, add_weight, stacks) &&
           read_columns(trace, PA_RECORDS_CALLS, add_calls, stacks);
}

static bool add_cost(pa_trace_reading *trace, void *ledger, uint32_t row, uint32_t metric,
                     pa_slice record) {
    pa_cost cost = {pa_field_double(record, 0), pa_field_double(record, 8)};
    trace->content.is_bad |= isinf(cost.self) || isinf(cost.cumulative);
    if (pa_record_is_sound(&trace->content))
        pa_ledger_add(ledger, metric, row, (pa_figures){.cost = cost});
    return true;
}

/* Reads the rest of a record, and gives its row in the ledger. That is PA_NONE on failure, and
 * where the record is bad. */
typedef uint32_t row_fn(pa_trace_reading *trace, uint32_t function, pa_slice record);

static bool read_row(pa_trace_reading *trace, pa_ledger *ledger, row_fn *find, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    pa_calls calls = {pa_field_double(record, 8), pa_field_double(record, 16)};
    content->is_bad |= isinf(calls.all) || isinf(calls.primitive);
    uint32_t row = find(trace, pa_field_id(content, record, 0, &content->functions), record);
    if (!pa_record_is_sound(content))
        return pa_array_push(&content->subjects, PA_NONE);
    if (row == PA_NONE)
        return false;
    ledger->calls.items[row].all += calls.all;
    ledger->calls.items[row].primitive += calls.primitive;
    ledger->flags.items[row] |= (uint8_t)(pa_field_u32(record, 4) & PA_ESTIMATED) | PA_PRESENT;
    if (!isnan(calls.all) && ledger != &trace->profile->lines.ledger)
        trace->evidence |= PA_HAS_CALLS;
    return pa_array_push(&content->subjects, row);
}

static bool read_rows(pa_trace_reading *trace, pa_ledger *ledger, row_fn *find) {
    const pa_records *rows = &trace->content.of[PA_RECORDS_ROWS];
    pa_trace_current_writer(trace)->has_costs = true;
    bool ok = pa_ledger_fit(ledger, trace->profile->metrics.count, 0);
    for (size_t i = 0; ok && i < rows->count; i++)
        ok = read_row(trace, ledger, find, pa_record_at(rows, i));
    return ok && read_columns(trace, PA_RECORDS_COSTS, add_cost, ledger);
}

static uint32_t function_row(pa_trace_reading *trace, uint32_t function, pa_slice record) {
    (void)trace;
    (void)record;
    return function;
}

bool pa_trace_read_functions(pa_trace_reading *trace) {
    trace->evidence |= PA_HAS_TOTALS;
    return pa_profile_fit_totals(trace->profile) &&
           read_rows(trace, &trace->profile->totals.functions, function_row);
}

static uint32_t edge_row(pa_trace_reading *trace, uint32_t callee, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    uint32_t caller = pa_field_id(content, record, 24, &content->functions);
    return content->is_bad ? PA_NONE
                           : pa_totals_edge(&trace->profile->totals, (pa_arc){caller, callee});
}

bool pa_trace_read_edges(pa_trace_reading *trace) {
    trace->evidence |= PA_HAS_TOTALS | PA_HAS_EDGES;
    return read_rows(trace, &trace->profile->totals.edges, edge_row);
}

static uint32_t line_row(pa_trace_reading *trace, uint32_t function, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    pa_source_line line = {.function = function, .line = pa_field_u32(record, 24)};
    line.file = pa_field_string(content, record, 28);
    line.text = pa_field_string(content, record, 32);
    return content->is_bad
               ? PA_NONE
               : pa_line_costs_row(&trace->profile->lines, line, trace->profile->metrics.count);
}

bool pa_trace_read_lines(pa_trace_reading *trace) {
    return read_rows(trace, &trace->profile->lines.ledger, line_row);
}
