/* Samples that go through the queue, against the same samples added one by one. */
#include "model/stack_queue.h"
#include "model/tally.h"
#include "unit.h"

enum {
    DEEPEST = 24,
    METRICS = 2
};

/* Few kinds of frame make stacks share much and repeat; many make a wide tree. */
static void add_random_sample(pa_stacks *plain, pa_stack_queue *queue, uint32_t frame_kinds,
                              const pa_moment *moment, uint64_t *seed) {
    uint32_t node = PA_STACK_BASE;
    for (uint32_t depth = random_below(seed, DEEPEST); depth > 0; depth--) {
        uint32_t function = random_below(seed, 4) ? 0 : random_below(seed, frame_kinds);
        node = pa_stacks_node(plain, node, pa_stacks_frame(plain, function, 0));
        require(pa_array_push(&queue->frames, pa_stacks_frame(queue->stacks, function, 0)));
    }
    uint32_t track = random_below(seed, 2);
    uint32_t sample = pa_stacks_sample(plain, (pa_sample){node, track}, moment);
    for (uint32_t metric = random_below(seed, METRICS + 1); metric < METRICS; metric++) {
        double weight = 1 + random_below(seed, 9);
        require(pa_stacks_add_weight(plain, sample, metric, weight));
        require(pa_stack_queue_weigh(queue, metric, weight));
    }
    require(pa_stack_queue_end(queue, track, moment));
}

static void fill(pa_stacks *plain, pa_stacks *queued, uint32_t count, uint32_t frame_kinds,
                 bool timed) {
    uint64_t seed = count;
    pa_stack_queue queue = {.stacks = queued};
    for (uint32_t i = 0; i < count; i++)
        add_random_sample(plain, &queue, frame_kinds, timed ? &(pa_moment){i, 1} : NULL, &seed);
    require(pa_stack_queue_flush(&queue));
    pa_stack_queue_free(&queue);
}

#define assert_same_items(a, b)                                                                    \
    do {                                                                                           \
        require((a).count == (b).count);                                                           \
        require(!(a).count || memcmp((a).items, (b).items, (a).count * sizeof *(a).items) == 0);   \
    } while (0)

static void the_queue_gives_the_same_ids_and_weights(void **state) {
    (void)state;
    for (uint32_t round = 0; round < 40; round++) {
        pa_stacks plain = {0};
        pa_stacks queued = {0};
        fill(&plain, &queued, 1 + round * round, 1 + round % 7, round % 3 == 0);
        assert_same_items(plain.nodes, queued.nodes);
        assert_same_items(plain.samples, queued.samples);
        assert_same_items(plain.moments, queued.moments);
        for (uint32_t sample = 0; sample < plain.samples.count; sample++)
            for (uint32_t metric = 0; metric < METRICS; metric++)
                assert_close(pa_stacks_weight(&queued, sample, metric),
                             pa_stacks_weight(&plain, sample, metric));
        pa_stacks_free(&plain);
        pa_stacks_free(&queued);
    }
}

static void each_sample_is_stored_once_and_found_again(void **state) {
    (void)state;
    pa_stacks stacks[2] = {0};
    fill(&stacks[0], &stacks[1], 3000, 3, false);
    uint32_t count = (uint32_t)stacks->samples.count;
    assert_in_range(count, 1000, 2900);
    for (uint32_t id = 0; id < count; id++)
        assert_int_equal(pa_stacks_sample(stacks, stacks->samples.items[id], NULL), id);
    pa_stacks_free(&stacks[0]);
    pa_stacks_free(&stacks[1]);
}

/* Only a tree that is too large for the cache is climbed in batches. */
static void climbing_a_large_tree_agrees_with_walking_it(void **state) {
    (void)state;
    enum {
        FUNCTIONS = 500
    };
    pa_stacks stacks[2] = {0};
    pa_totals totals[2] = {0};
    fill(&stacks[0], &stacks[1], 15000, FUNCTIONS, false);
    require(stacks[0].nodes.count > 100000);
    for (size_t i = 0; i < 2; i++) {
        require(pa_totals_fit(&totals[i], 1, FUNCTIONS));
        require(pa_tally_stacks(&stacks[i], &(pa_tally){.totals = &totals[i], .with_edges = i}));
    }
    for (uint32_t function = 0; function < FUNCTIONS; function++) {
        pa_cost walked = pa_ledger_row(&totals[1].functions, 0, function).cost;
        pa_cost climbed = pa_ledger_row(&totals[0].functions, 0, function).cost;
        assert_close(climbed.self, walked.self);
        assert_close(climbed.cumulative, walked.cumulative);
    }
    for (size_t i = 0; i < 2; i++) {
        pa_stacks_free(&stacks[i]);
        pa_totals_free(&totals[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_queue_gives_the_same_ids_and_weights),
        cmocka_unit_test(each_sample_is_stored_once_and_found_again),
        cmocka_unit_test(climbing_a_large_tree_agrees_with_walking_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
