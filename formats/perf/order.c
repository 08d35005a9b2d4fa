#include "perf/order.h"

static size_t end_of_run(const pa_perf_waiting_list *list, size_t start) {
    size_t end = start < list->count ? start + 1 : start;
    while (end < list->count && list->items[end - 1].time <= list->items[end].time)
        end++;
    return end;
}

static void merge_runs_in_pairs(const pa_perf_waiting_list *from, pa_perf_waiting_list *into) {
    const pa_perf_waiting *items = from->items;
    for (into->count = 0; into->count < from->count;) {
        size_t left = into->count;
        size_t middle = end_of_run(from, left);
        size_t end = end_of_run(from, middle);
        for (size_t right = middle; into->count < end;) {
            bool takes_left =
                right == end || (left < middle && items[left].time <= items[right].time);
            into->items[into->count++] = items[takes_left ? left++ : right++];
        }
    }
}

/* Each CPU's records are already in order, so a few stable merges sort them all. */
static bool list_due(pa_perf_queue *queue, uint64_t limit) {
    queue->due.count = queue->spare.count = 0;
    if (!pa_array_reserve(&queue->due, queue->waiting.count) ||
        !pa_array_reserve(&queue->spare, queue->waiting.count))
        return false;
    for (size_t i = 0; i < queue->waiting.count; i++)
        if (queue->waiting.items[i].time <= limit)
            queue->due.items[queue->due.count++] = queue->waiting.items[i];
    while (end_of_run(&queue->due, 0) < queue->due.count) {
        pa_perf_waiting_list unsorted = queue->due;
        merge_runs_in_pairs(&unsorted, &queue->spare);
        queue->due = queue->spare;
        queue->spare = unsorted;
    }
    return true;
}

static void keep_later(pa_perf_queue *queue, uint64_t limit) {
    size_t count = queue->waiting.count;
    queue->bytes.count = queue->waiting.count = 0;
    for (size_t i = 0; i < count; i++) {
        pa_perf_waiting entry = queue->waiting.items[i];
        if (entry.time <= limit)
            continue;
        memmove(queue->bytes.items + queue->bytes.count, queue->bytes.items + entry.place,
                entry.size);
        entry.place = (uint32_t)queue->bytes.count;
        queue->bytes.count += entry.size;
        queue->waiting.items[queue->waiting.count++] = entry;
    }
}

static bool deliver_until(pa_perf_queue *queue, uint64_t limit) {
    bool ok = list_due(queue, limit);
    for (size_t i = 0; ok && i < queue->due.count; i++) {
        pa_perf_waiting entry = queue->due.items[i];
        pa_perf_cursor bytes = {
            {queue->bytes.items + entry.place, entry.size}, queue->big_endian, false};
        pa_perf_record record = {.offset = entry.offset};
        ok = pa_perf_take_record(&bytes, &record) && queue->deliver(queue->context, &record);
    }
    keep_later(queue, limit);
    return ok;
}

bool pa_perf_queue_add(pa_perf_queue *queue, const pa_perf_record *record, uint64_t time) {
    if (time == 0)
        return queue->deliver(queue->context, record);
    queue->latest = time > queue->latest ? time : queue->latest;
    pa_slice whole = pa_slice_between(record->body.rest.at - PA_PERF_RECORD_HEADER_SIZE,
                                      pa_slice_end(record->body.rest));
    pa_perf_waiting entry = {time, record->offset, (uint32_t)queue->bytes.count,
                             (uint32_t)whole.length};
    if (!pa_buffer_append(&queue->bytes, whole) || !pa_array_push(&queue->waiting, entry))
        return false;
    if (queue->bytes.count <= queue->most_bytes)
        return true;
    if (!list_due(queue, UINT64_MAX))
        return false;
    queue->forced_until = queue->due.items[queue->due.count / 2].time;
    return deliver_until(queue, queue->forced_until);
}

bool pa_perf_queue_end_round(pa_perf_queue *queue) {
    uint64_t limit = queue->latest_of_last_round;
    queue->latest_of_last_round = queue->latest;
    return deliver_until(queue, limit);
}

bool pa_perf_queue_flush(pa_perf_queue *queue) {
    return deliver_until(queue, UINT64_MAX);
}

void pa_perf_queue_free(pa_perf_queue *queue) {
    pa_array_free(&queue->waiting);
    pa_array_free(&queue->due);
    pa_array_free(&queue->spare);
    pa_array_free(&queue->bytes);
}
