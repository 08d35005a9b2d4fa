/* Adds samples to stacks a batch at a time. Following one stack down a large tree misses the cache
 * at every fork, and each miss waits for the last; following many side by side overlaps them. The
 * ids come out as if the samples had been added one by one. */
#ifndef PA_MODEL_STACK_QUEUE_H
#define PA_MODEL_STACK_QUEUE_H

#include "model/stacks.h"

enum {
    PA_QUEUED_STACKS = 64
};

typedef struct pa_queued_stack {
    uint32_t frames_end, weights_end;
    uint32_t track;
    bool timed;
    pa_moment moment;
} pa_queued_stack;

typedef struct pa_queued_weight {
    uint32_t metric;
    double amount;
} pa_queued_weight;

/* Set `stacks` and zero the rest. For each sample, append its frames to `frames`, outermost first,
 * then give its weights, then end it. Flush before anything reads the stacks' nodes or samples. */
typedef struct pa_stack_queue {
    pa_stacks *stacks;
    pa_ids *nodes; /* if set, no samples are added, and each stack's node is appended here */
    pa_ids frames;
    PA_ARRAY(pa_queued_weight) weights;
    pa_queued_stack waiting[PA_QUEUED_STACKS];
    size_t count;
} pa_stack_queue;

static inline bool pa_stack_queue_weigh(pa_stack_queue *queue, uint32_t metric, double amount) {
    return pa_array_push(&queue->weights, (pa_queued_weight){metric, amount});
}

/* The track and the moment are as for pa_stacks_sample. */
bool pa_stack_queue_end(pa_stack_queue *queue, uint32_t track, const pa_moment *moment);

bool pa_stack_queue_flush(pa_stack_queue *queue);
void pa_stack_queue_free(pa_stack_queue *queue);

#endif
