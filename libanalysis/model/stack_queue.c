#include "model/stack_queue.h"

#include "base/prefetch.h"

/* How far one stack has been followed. */
typedef struct descent {
    uint32_t node;
    uint32_t next, end; /* its remaining frames, in the queue's */
    uint32_t guess;     /* at the child for the next frame */
    uint32_t hash;
} descent;

/* Takes the guess if it is right, and then the children that stand right after their parents.
 * Gives true at a fork, where only the index can tell the next node. */
static bool descend_to_fork(const pa_stack_queue *queue, descent *way) {
    const pa_stacks *stacks = queue->stacks;
    const uint32_t *frames = queue->frames.items;
    uint32_t node = way->node;
    uint32_t next = way->next;
    if (way->guess != PA_NONE) {
        if (!pa_stacks_node_is(stacks, way->guess, node, frames[next]))
            return false;
        node = way->guess;
        next++;
    }
    for (; next < way->end && pa_stacks_node_is(stacks, node + 1, node, frames[next]); next++)
        node++;
    way->node = node;
    way->next = next;
    if (next == way->end)
        return false;
    way->hash = pa_hash_pair(node, frames[next]);
    pa_index_prefetch(&stacks->node_index, way->hash);
    return true;
}

static bool guess_child(const pa_stacks *stacks, descent *way) {
    way->guess = pa_index_guess(&stacks->node_index, way->hash);
    if (way->guess == PA_NONE)
        return false;
    pa_prefetch(&stacks->nodes.items[way->guess]);
    return true;
}

static void follow_known_nodes(const pa_stack_queue *queue, descent *ways) {
    descent *going[PA_QUEUED_STACKS];
    size_t count = queue->count;
    for (size_t i = 0; i < count; i++)
        going[i] = &ways[i];
    while (count) {
        size_t at_forks = 0;
        for (size_t i = 0; i < count; i++)
            if (descend_to_fork(queue, going[i]))
                going[at_forks++] = going[i];
        count = 0;
        for (size_t i = 0; i < at_forks; i++)
            if (guess_child(queue->stacks, going[i]))
                going[count++] = going[i];
    }
}

static void add_new_nodes(pa_stack_queue *queue, descent *ways) {
    pa_stacks *stacks = queue->stacks;
    for (size_t i = 0; i < queue->count; i++) {
        descent *way = &ways[i];
        if (way->next < way->end)
            way->node = pa_stacks_path(stacks, way->node, queue->frames.items + way->next,
                                       way->end - way->next);
        way->hash = pa_hash_pair(way->node, queue->waiting[i].track);
        pa_index_prefetch(&stacks->sample_index, way->hash);
    }
}

static void prefetch_known_sample(const pa_stacks *stacks, uint32_t hash) {
    uint32_t sample = pa_index_guess(&stacks->sample_index, hash);
    if (sample == PA_NONE)
        return;
    pa_prefetch(&stacks->samples.items[sample]);
    for (size_t metric = 0; metric < stacks->weights.count; metric++)
        if (sample < stacks->weights.items[metric].count)
            pa_prefetch(&stacks->weights.items[metric].items[sample]);
}

static bool add_samples(pa_stack_queue *queue, const descent *ways) {
    pa_stacks *stacks = queue->stacks;
    for (size_t i = 0; i < queue->count; i++)
        prefetch_known_sample(stacks, ways[i].hash);
    for (size_t i = 0, weight = 0; i < queue->count; i++) {
        const pa_queued_stack *stack = &queue->waiting[i];
        uint32_t sample = pa_stacks_sample(stacks, (pa_sample){ways[i].node, stack->track},
                                           stack->timed ? &stack->moment : NULL);
        if (sample == PA_NONE)
            return false;
        for (; weight < stack->weights_end; weight++)
            if (!pa_stacks_add_weight(stacks, sample, queue->weights.items[weight].metric,
                                      queue->weights.items[weight].amount))
                return false;
    }
    return true;
}

static bool list_nodes(pa_stack_queue *queue, const descent *ways) {
    for (size_t i = 0; i < queue->count; i++)
        if (ways[i].node == PA_NONE || !pa_array_push(queue->nodes, ways[i].node))
            return false;
    return true;
}

bool pa_stack_queue_flush(pa_stack_queue *queue) {
    descent ways[PA_QUEUED_STACKS];
    for (size_t i = 0; i < queue->count; i++)
        ways[i] = (descent){.node = PA_STACK_BASE,
                            .next = i ? queue->waiting[i - 1].frames_end : 0,
                            .end = queue->waiting[i].frames_end,
                            .guess = PA_NONE};
    follow_known_nodes(queue, ways);
    add_new_nodes(queue, ways);
    bool ok = queue->nodes ? list_nodes(queue, ways) : add_samples(queue, ways);
    queue->count = queue->frames.count = queue->weights.count = 0;
    return ok;
}

bool pa_stack_queue_end(pa_stack_queue *queue, uint32_t track, const pa_moment *moment) {
    queue->waiting[queue->count++] =
        (pa_queued_stack){(uint32_t)queue->frames.count, (uint32_t)queue->weights.count, track,
                          moment != NULL, moment ? *moment : (pa_moment){0, 0}};
    return queue->count < PA_QUEUED_STACKS || pa_stack_queue_flush(queue);
}

void pa_stack_queue_free(pa_stack_queue *queue) {
    pa_array_free(&queue->frames);
    pa_array_free(&queue->weights);
}
