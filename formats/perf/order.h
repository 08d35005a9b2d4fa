/* Puts records back in the order of time. perf empties the buffer of each CPU in turn, so a sample
 * can be written before the mapping that it needs. */
#ifndef PA_PERF_ORDER_H
#define PA_PERF_ORDER_H

#include "base/buffer.h"
#include "perf/record.h"

typedef bool pa_perf_deliver_fn(void *context, const pa_perf_record *record);

typedef struct pa_perf_waiting {
    uint64_t time, offset;
    uint32_t place, size; /* in the queue's bytes */
} pa_perf_waiting;

typedef PA_ARRAY(pa_perf_waiting) pa_perf_waiting_list;

/* Set the first four fields and zero the others. */
typedef struct pa_perf_queue {
    pa_perf_deliver_fn *deliver;
    void *context;
    bool big_endian;
    uint32_t
        most_bytes; /* beyond which the older half is delivered without waiting for its round */

    pa_perf_waiting_list waiting; /* in the order of their bytes */
    pa_perf_waiting_list due, spare;
    pa_buffer bytes;
    uint64_t latest, latest_of_last_round;
    uint64_t forced_until; /* the time up to which records were delivered for lack of room */
} pa_perf_queue;

/* A record of time 0 is delivered at once. The body must not have been read from. */
bool pa_perf_queue_add(pa_perf_queue *queue, const pa_perf_record *record, uint64_t time);

/* Delivers what no record of a later round can precede. */
bool pa_perf_queue_end_round(pa_perf_queue *queue);
bool pa_perf_queue_flush(pa_perf_queue *queue);
void pa_perf_queue_free(pa_perf_queue *queue);

#endif
