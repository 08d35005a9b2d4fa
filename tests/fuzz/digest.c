#include "digest.h"

#include <math.h>
#include <string.h>

#include "base/index.h"

enum {
    BUCKET_COUNT = 7
};

void digest_bytes(uint64_t *digest, const void *bytes, size_t length) {
    *digest = *digest * 1099511628211U + pa_hash_bytes((pa_slice){bytes, length});
}

static void digest_text(uint64_t *digest, const char *text) {
    digest_bytes(digest, text ? text : "", text ? strlen(text) + 1 : 0);
}

/* Rounded, because a sum may be taken in another order where memory is short. */
static void digest_number(uint64_t *digest, double number) {
    float plain = isnan(number) ? NAN : (float)number;
    digest_bytes(digest, &plain, sizeof plain);
}

static void digest_function(uint64_t *digest, const pa_function *function) {
    if (!function)
        return;
    digest_bytes(digest, function->name, strlen(function->name));
    digest_text(digest, function->file);
    digest_text(digest, function->object);
    digest_text(digest, function->symbol);
    digest_number(digest, function->line);
}

void digest_warning(uint64_t *digest, const pa_warning *warning) {
    digest_text(digest, warning->code);
    digest_text(digest, warning->message);
    digest_text(digest, warning->file);
    digest_number(digest, (double)warning->count);
}

void digest_profile(uint64_t *digest, const pa_profile *profile) {
    const pa_metric *metric;
    for (size_t i = 0; (metric = pa_profile_metric(profile, i)); i++) {
        digest_text(digest, metric->name);
        digest_text(digest, metric->unit);
        digest_number(digest, metric->total);
        digest_number(digest, metric->selected);
    }
    const pa_origin *origin;
    for (size_t i = 0; (origin = pa_profile_origin(profile, i)); i++) {
        digest_text(digest, origin->format);
        digest_text(digest, origin->producer);
        digest_text(digest, origin->command);
        digest_text(digest, origin->host);
    }
    for (size_t i = 0; pa_profile_warning(profile, i); i++)
        digest_warning(digest, pa_profile_warning(profile, i));
    digest_number(digest, pa_profile_calls(profile));
}

static void digest_cell(uint64_t *digest, const pa_table *table, size_t row, size_t column) {
    pa_column_type type = pa_table_column(table, column)->type;
    if (type == PA_COLUMN_FUNCTION)
        digest_function(digest, pa_table_function(table, row, column));
    else if (type == PA_COLUMN_TEXT)
        digest_text(digest, pa_table_text(table, row, column));
    else
        digest_number(digest, pa_table_number(table, row, column));
    *digest += pa_table_is_estimate(table, row, column);
}

void digest_table(uint64_t *digest, const pa_table *table) {
    const pa_table_info *info = pa_table_describe(table);
    digest_text(digest, info->note);
    for (size_t row = 0; row < info->row_count; row++) {
        digest_number(digest, pa_table_row(table, row)->depth);
        for (size_t column = 0; column < info->column_count; column++)
            digest_cell(digest, table, row, column);
    }
    for (size_t i = 0; pa_table_warning(table, i); i++)
        digest_warning(digest, pa_table_warning(table, i));
}

void digest_diff(uint64_t *digest, const pa_diff *diff) {
    digest_table(digest, pa_diff_table(diff));
    digest_table(digest, pa_diff_tree(diff));
    const pa_finding *finding;
    for (size_t i = 0; (finding = pa_diff_finding(diff, i)); i++) {
        digest_function(digest, finding->function);
        digest_function(digest, finding->other);
        digest_number(digest, finding->share);
    }
}

static void digest_series(uint64_t *digest, const pa_timeline *timeline, size_t series) {
    const pa_timeline_info *info = pa_timeline_describe(timeline);
    const pa_timeline_series *about = pa_timeline_series_at(timeline, series);
    digest_text(digest, about->name);
    pa_bucket buckets[BUCKET_COUNT];
    pa_timeline_reduce(timeline, series, about->has_times ? info->from : 0,
                       about->has_times ? info->to : (double)about->point_count, buckets,
                       BUCKET_COUNT);
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        digest_number(digest, buckets[i].mean);
}

void digest_timeline(uint64_t *digest, const pa_timeline *timeline) {
    for (size_t i = 0; pa_timeline_series_at(timeline, i); i++)
        digest_series(digest, timeline, i);
    for (size_t i = 0; pa_timeline_tick_at(timeline, i); i++)
        digest_text(digest, pa_timeline_tick_at(timeline, i)->label);
    pa_timeline_span span;
    for (size_t cursor = 0; pa_timeline_next_span(timeline, &cursor, &span);) {
        digest_function(digest, span.function);
        digest_text(digest, pa_timeline_track_at(timeline, span.track)->thread_name);
        digest_number(digest, span.end - span.start);
    }
}
