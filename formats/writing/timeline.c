/* Spans from timed samples: a span is a run of samples that share a frame and all above it. Each
 * sample lasts as long as it weighs, so the total stays the same. */
#include <math.h>

#include "model/merge.h"
#include "writing/amounts.h"
#include "writing/paths.h"

static const pa_concern spans_estimated = {"estimated-spans", true};

typedef struct builder {
    const pa_stacks *stacks;
    pa_spans *spans;
    uint32_t track;
    pa_path path;
    pa_ids open; /* pieces, by depth */
    int64_t end; /* of the last sample */
} builder;

static void close_down_to(builder *b, size_t depth) {
    while (b->open.count > depth) {
        pa_span *span = &b->spans->pieces.items[b->open.items[--b->open.count]];
        span->duration = b->end - span->start;
    }
}

static uint32_t function_at(const builder *b, size_t depth) {
    return pa_stacks_frame_at(b->stacks, b->path.items[depth]).function;
}

/* Frames that differ only in their line are one span. */
static bool add_sample(builder *b, uint32_t node, int64_t start, int64_t duration) {
    size_t shared = pa_path_shared(&b->path, b->stacks, node);
    if (!pa_path_move(&b->path, b->stacks, node))
        return false;
    while (shared < b->path.count && shared < b->open.count &&
           b->spans->pieces.items[b->open.items[shared]].function == function_at(b, shared))
        shared++;
    close_down_to(b, start == b->end ? shared : 0);
    while (b->open.count < b->path.count) {
        uint32_t depth = (uint32_t)b->open.count;
        pa_span span = {start, 0, function_at(b, depth), b->track, 0, depth};
        if (!pa_array_push(&b->open, (uint32_t)b->spans->pieces.count) ||
            pa_spans_add(b->spans, span, 0) == PA_NONE)
            return false;
    }
    b->end = start + duration;
    return true;
}

/* A sampler's clock jitters, so a gap shorter than the sample after it is no pause. Rounding leaves
 * gaps of a nanosecond between stretches that were measured. */
static int64_t place_sample(const builder *b, pa_moment moment, int64_t duration) {
    int64_t least_pause = moment.duration ? 2 : duration;
    return b->open.count && moment.time - least_pause < b->end ? b->end : moment.time;
}

static bool add_track(pa_writing *writing, builder *b, pa_groups samples, uint32_t group,
                      const double *amounts) {
    PA_EACH (id, samples, group) {
        if (amounts[id] == 0)
            continue;
        int64_t duration = (int64_t)fmin(amounts[id], 0x1p62);
        int64_t start = place_sample(b, b->stacks->moments.items[id], duration);
        if (start > PA_FURTHEST_TIME - duration)
            return pa_fail(writing->err, PA_ERR_LIMIT, "cannot write %s: the samples last too long",
                           writing->target);
        if (!add_sample(b, b->stacks->samples.items[id].node, start, duration))
            return false;
    }
    close_down_to(b, 0);
    return true;
}

static bool build_spans(pa_writing *writing) {
    pa_profile *profile = writing->derived;
    uint32_t track_count = (uint32_t)profile->tracks.count;
    const double *amounts = pa_stack_amounts(writing, writing->metric, PA_AMOUNTS_UNSIGNED);
    builder b = {.stacks = writing->stacks, .spans = &profile->spans};
    pa_groups samples;
    bool ok = amounts && pa_group_samples(writing, &samples);
    for (uint32_t group = 0; ok && group <= track_count; group++) {
        b.track =
            group < track_count ? group : pa_profile_track(profile, (pa_track){.origin = PA_NONE});
        ok = b.track != PA_NONE && add_track(writing, &b, samples, group, amounts);
    }
    pa_array_free(&b.path);
    pa_array_free(&b.open);
    return ok;
}

bool pa_writing_use_spans(pa_writing *writing) {
    const pa_profile *profile = writing->profile;
    if ((profile->evidence & PA_HAS_SPANS) || (profile->series.count && !profile->functions.count))
        return true;
    if (!profile->stacks.moments.count)
        return pa_writing_refuse(writing, "it is a timeline, and the profile has costs but not "
                                          "the times at which they arose");
    if (!pa_is_time(pa_writing_metric(writing, writing->metric)))
        return pa_writing_refuse(writing, "it is a timeline, and the metric is not a time");
    writing->profile = writing->derived = pa_profile_copy(profile, NULL, NULL);
    if (!writing->derived)
        return false;
    writing->stacks = &writing->derived->stacks;
    bool ok = build_spans(writing);
    writing->stacks = NULL;
    return ok && pa_writing_warn(writing, &spans_estimated, 1,
                                 "the input has samples, so a span is a run of them: its start "
                                 "and end are estimates, and it is not one call");
}
