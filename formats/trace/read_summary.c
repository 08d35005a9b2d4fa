/* What holds for the whole profile: as a summary states it, or as the evidence gives it. */
#include <math.h>

#include "model/derive.h"
#include "trace/reading.h"

static const pa_concern mixed_evidence = {"mixed-evidence", true};

enum {
    COST_EVIDENCE = PA_HAS_TOTALS | PA_HAS_CALL_PATHS
};

static bool read_overview(pa_trace_reading *trace, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    pa_profile *profile = trace->profile;
    uint32_t flags = pa_field_u32(record, 0);
    uint32_t metric = pa_field_id_or(content, record, 4, &content->metrics, 0);
    double calls = pa_field_double(record, 8);
    content->is_bad |= isinf(calls) || calls < 0;
    if (!pa_record_is_sound(content))
        return true;
    uint32_t evidence = flags & PA_SUMMARY_EVIDENCE & ~(uint32_t)PA_HAS_TIMES;
    trace->evidence |= evidence;
    if (evidence & COST_EVIDENCE)
        trace->lacking |= ~evidence & PA_HAS_CALLS;
    if (evidence & PA_HAS_TOTALS)
        trace->lacking |= ~evidence & PA_HAS_EDGES;
    if (trace->writer == 0)
        profile->default_metric = metric;
    profile->calls += calls;
    profile->grouped_by_rank = flags & PA_SUMMARY_GROUPED_BY_RANK;
    pa_trace_current_writer(trace)->has_summary = true;
    return true;
}

static bool read_sum(pa_trace_reading *trace, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    uint32_t id = pa_field_id(content, record, 0, &content->metrics);
    double total = pa_field_double(record, 4);
    double selected = pa_field_double(record, 12);
    content->is_bad |= !isfinite(total) || !isfinite(selected);
    if (!pa_record_is_sound(content))
        return true;
    pa_metric *metric = &trace->profile->metrics.items[id].about;
    if (isnan(metric->total))
        metric->total = metric->selected = 0;
    metric->total += total;
    metric->selected += selected;
    return true;
}

static bool read_warning(pa_trace_reading *trace, pa_slice record) {
    pa_chunk_content *content = &trace->content;
    pa_concern concern = {pa_field_name(content, record, 0), pa_field_u32(record, 12) & 1};
    const char *message = pa_field_name(content, record, 4);
    const char *file = pa_field_string(content, record, 8);
    return !pa_record_is_sound(content) || pa_warn(&trace->profile->warnings, &concern, file,
                                                   pa_field_u64(record, 16), "%s", message);
}

bool pa_trace_read_summary(pa_trace_reading *trace) {
    return pa_trace_each(trace, PA_RECORDS_SUMMARY, read_overview) &&
           pa_trace_each(trace, PA_RECORDS_SUMS, read_sum) &&
           pa_trace_each(trace, PA_RECORDS_WARNINGS, read_warning);
}

static bool add_implied_metrics(pa_profile *profile) {
    pa_span_stacking how = pa_profile_span_stacking(profile);
    bool needs_time = profile->metrics.count == 0 || profile->spans.pieces.count;
    bool needs_device = profile->spans.events.count && profile->evidence & PA_HAS_DEVICES;
    return (!needs_time || how.time_metric != PA_NONE ||
            pa_profile_add_metric(profile, PA_SPAN_METRIC, "seconds", PA_CLOCK_WALL) != PA_NONE) &&
           (!needs_device || how.device_metric != PA_NONE ||
            pa_profile_add_metric(profile, PA_DEVICE_METRIC, "seconds", PA_CLOCK_UNSTATED) !=
                PA_NONE);
}

static bool warn_of_mixture(pa_trace_reading *trace, const char *what) {
    return pa_reading_warn(trace->reading, &mixed_evidence, 1,
                           "only some of what was recorded has %s, so the whole has none", what);
}

/* A profile has one kind of cost evidence, so several come down to the least detailed. */
static bool level(pa_trace_reading *trace) {
    pa_profile *profile = trace->profile;
    uint32_t kinds = profile->evidence & COST_EVIDENCE;
    if ((kinds & (kinds - 1)) == 0)
        return true;
    trace->is_incomplete = true;
    pa_array_free(&profile->stacks.moments);
    if (trace->lacks_contexts &&
        !pa_spans_attach_events(&profile->spans, pa_profile_import_function(
                                                     profile, (pa_function){.name = "[unlinked]"})))
        return false;
    if (!(kinds & PA_HAS_TOTALS))
        return pa_profile_drop_to_stacks(profile) && warn_of_mixture(trace, "spans");
    trace->lacking |= ~profile->evidence & PA_HAS_EDGES;
    return pa_profile_drop_to_totals(profile) && warn_of_mixture(trace, "stacks");
}

static bool drop_partial_detail(pa_trace_reading *trace) {
    pa_profile *profile = trace->profile;
    uint32_t partial = trace->evidence & trace->lacking;
    if (profile->evidence & PA_HAS_SPANS)
        return true;
    profile->evidence &= ~trace->lacking;
    if (!(profile->evidence & PA_HAS_CALLS))
        pa_stacks_forget_calls(&profile->stacks);
    if (!(profile->evidence & PA_HAS_EDGES))
        pa_totals_forget_edges(&profile->totals);
    return (!(partial & PA_HAS_CALLS) || warn_of_mixture(trace, "counts of calls")) &&
           (!(partial & PA_HAS_EDGES) || warn_of_mixture(trace, "a call graph")) &&
           (!(partial & PA_HAS_TIMES) || warn_of_mixture(trace, "sample times"));
}

/* A function that only an edge names has unknown figures, not those of zero. */
static bool complete_totals(pa_profile *profile) {
    if (!pa_profile_fit_totals(profile))
        return false;
    pa_ledger *functions = &profile->totals.functions;
    for (size_t i = 0; i < 2 * profile->totals.arcs.count; i++) {
        pa_arc arc = profile->totals.arcs.items[i / 2];
        uint32_t id = i % 2 ? arc.to : arc.from;
        bool is_unknown = !(functions->flags.items[id] & PA_PRESENT);
        for (uint32_t metric = 0; is_unknown && metric < profile->metrics.count; metric++)
            pa_ledger_add(functions, metric, id, (pa_figures){{NAN, NAN}, {NAN, NAN}, 0});
    }
    return true;
}

static bool summaries_cover_all(const pa_trace_reading *trace) {
    for (size_t i = 0; i < trace->writers.count; i++)
        if (trace->writers.items[i].has_costs && !trace->writers.items[i].has_summary)
            return false;
    return !trace->is_incomplete;
}

static double count_stacked_calls(const pa_profile *profile) {
    double calls = 0;
    for (uint32_t sample = 0; sample < profile->stacks.samples.count; sample++)
        calls += pa_weight_at(&profile->stacks.calls, sample, profile->default_metric);
    return calls;
}

/* Lines are part of what the other evidence holds, except in a metric that only they have. */
static bool settle_sums(pa_trace_reading *trace) {
    pa_profile *profile = trace->profile;
    bool are_stated = summaries_cover_all(trace);
    if (!pa_ledger_fit(&profile->lines.ledger, profile->metrics.count, 0))
        return false;
    if (!are_stated)
        profile->calls = count_stacked_calls(profile);
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        pa_metric *metric = &profile->metrics.items[id].about;
        if (are_stated && !isnan(metric->total))
            continue;
        double sum = pa_profile_sum(profile, id);
        metric->total = sum != 0 ? sum : pa_ledger_sum(&profile->lines.ledger, id);
        metric->selected = NAN;
    }
    return true;
}

/* Views take for granted what one kind of evidence implies, whatever a summary claims. */
static uint32_t consistent(uint32_t evidence) {
    if (!(evidence & PA_HAS_SPANS))
        evidence &= ~(uint32_t)(PA_HAS_TICKS | PA_HAS_DEVICES | PA_HAS_ALLOCATIONS);
    if (!(evidence & PA_HAS_TOTALS))
        evidence &= ~(uint32_t)PA_HAS_EDGES;
    return evidence & ~(uint32_t)PA_HAS_TIMES;
}

bool pa_trace_settle_costs(pa_trace_reading *trace) {
    pa_profile *profile = trace->profile;
    bool is_empty = !trace->evidence && !profile->series.count && !profile->lines.lines.count;
    profile->evidence = is_empty ? PA_HAS_SPANS | PA_HAS_CALLS : consistent(trace->evidence);
    if (!add_implied_metrics(profile))
        return false;
    uint32_t time_metric = pa_profile_span_stacking(profile).time_metric;
    if (!trace->writers.items[0].has_summary && profile->spans.pieces.count)
        profile->default_metric = time_metric;
    return level(trace) && drop_partial_detail(trace) &&
           (!(profile->evidence & PA_HAS_TOTALS) || complete_totals(profile)) && settle_sums(trace);
}
