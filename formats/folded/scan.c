#include "folded/scan.h"

#include "codecs/common_prefix.h"
#include "folded/frames.h"
#include "folded/lines.h"

static bool is_padding(pa_slice text) {
    return !text.length || (pa_is_blank(*text.at) && !pa_slice_trim(text).length);
}

static bool scan_stack(pa_folded_batch *batch, pa_slice stack, pa_folded_line *line) {
    pa_ids *ends = &batch->frame_ends;
    size_t common = pa_common_prefix(stack, batch->last_stack);
    while (ends->count && ends->items[ends->count - 1] > common)
        ends->count--;
    batch->last_stack = stack;
    line->shared_frames = (uint32_t)ends->count;
    line->first_frame = (uint32_t)batch->frames.count;
    pa_slice rest = pa_slice_after(stack, ends->count ? ends->items[ends->count - 1] : 0);
    while (rest.length) {
        pa_slice text = pa_slice_field(&rest, ';');
        if (!is_padding(text) &&
            !(pa_array_push(&batch->frames, (pa_text_lookup){text, PA_NONE}) &&
              pa_array_push(ends, (uint32_t)(pa_slice_end(text) - stack.at) + 1)))
            return false;
    }
    line->frame_count = (uint32_t)batch->frames.count - line->first_frame;
    return true;
}

static bool scan_line(pa_folded_batch *batch, uint32_t weight_count, pa_slice text,
                      pa_folded_line *line) {
    *line = (pa_folded_line){.is_continued = pa_folded_is_continued(text)};
    if (pa_folded_is_blank_or_comment(text))
        return true;
    line->kind = PA_FOLDED_UNREADABLE;
    for (uint32_t metric = weight_count; metric-- > 0;)
        if (!pa_folded_take_weight(&text, &line->weights[metric]))
            return true;
    line->kind = PA_FOLDED_STACK;
    pa_slice stack = text;
    pa_folded_take_track(&stack);
    line->track = pa_slice_between(text.at, stack.at);
    return scan_stack(batch, stack, line);
}

bool pa_folded_scan(pa_folded_batch *batch, uint32_t weight_count,
                    const pa_text_ids *known_frames) {
    size_t count = batch->base.lines.count;
    batch->frames.count = batch->frame_ends.count = 0;
    batch->last_stack = pa_slice_of("");
    if (!pa_array_extend_to(&batch->lines, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!scan_line(batch, weight_count, batch->base.lines.items[i], &batch->lines.items[i]))
            return false;
    pa_text_ids_find_all(known_frames, batch->frames.items, batch->frames.count);
    return true;
}

void pa_folded_release(pa_batch *batch) {
    pa_folded_batch *own = (pa_folded_batch *)batch;
    pa_array_free(&own->lines);
    pa_array_free(&own->frames);
    pa_array_free(&own->frame_ends);
}
