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
static bool sort_waiting(pa_perf_queue *queue) {
    while (end_of_run(&queue->waiting, 0) < queue->waiting.count) {
        pa_perf_waiting_list unsorted = queue->waiting;
        queue->spare_list.count = 0;
        if (!pa_array_reserve(&queue->spare_list, unsorted.count))
            return false;
        merge_runs_in_pairs(&unsorted, &queue->spare_list);
        queue->waiting = queue->spare_list;
        queue->spare_list = unsorted;
    }
    return true;
}

static bool hold(pa_perf_queue *queue, const pa_perf_record *record, uint64_t time) {
    pa_slice whole = pa_slice_between(record->body.rest.at - PA_PERF_RECORD_HEADER_SIZE,
                                      pa_slice_end(record->body.rest));
    pa_perf_waiting entry = {time, record->offset, queue->bytes.count};
    return pa_buffer_append(&queue->bytes, whole) && pa_array_push(&queue->waiting, entry);
}

/* The records that stay move to the front of the list, and into the other buffer. */
static bool deliver_until(pa_perf_queue *queue, uint64_t limit) {
    if (!sort_waiting(queue))
        return false;
    size_t count = queue->waiting.count;
    pa_buffer held = queue->bytes;
    queue->bytes = queue->spare_bytes;
    queue->spare_bytes = held;
    queue->bytes.count = queue->waiting.count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        pa_perf_waiting entry = queue->waiting.items[i];
        pa_perf_cursor bytes = {pa_slice_after(pa_buffer_slice(&held), entry.place),
                                queue->big_endian, false};
        pa_perf_record record = {.offset = entry.offset};
        ok = pa_perf_take_record(&bytes, &record) &&
             (entry.time <= limit ? queue->deliver(queue->context, &record)
                                  : hold(queue, &record, entry.time));
    }
    return ok;
}

bool pa_perf_queue_add(pa_perf_queue *queue, const pa_perf_record *record, uint64_t time) {
    if (time == 0)
        return queue->deliver(queue->context, record);
    queue->latest = time > queue->latest ? time : queue->latest;
    if (!hold(queue, record, time))
        return false;
    if (queue->bytes.count <= queue->most_bytes)
        return true;
    if (!sort_waiting(queue))
        return false;
    queue->forced_until = queue->waiting.items[queue->waiting.count / 2].time;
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
    pa_array_free(&queue->spare_list);
    pa_array_free(&queue->bytes);
    pa_array_free(&queue->spare_bytes);
}
