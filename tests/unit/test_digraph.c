/* Components and dominators on random graphs, against their definitions. */
#include "base/digraph.h"
#include "unit.h"

enum {
    MOST_NODES = 14,
    MOST_ARCS = 40,
    ROUNDS = 1500
};

typedef struct example {
    pa_arc arcs[MOST_ARCS];
    pa_digraph graph;
    pa_components components;
    pa_arena arena;
} example;

static void make_example(example *e, uint64_t *seed) {
    uint32_t nodes = 1 + random_below(seed, MOST_NODES);
    uint32_t arcs = random_below(seed, 3 * nodes < MOST_ARCS ? 3 * nodes : MOST_ARCS);
    for (uint32_t i = 0; i < arcs; i++) {
        e->arcs[i].from = random_below(seed, nodes);
        e->arcs[i].to = random_below(seed, nodes);
    }
    e->arena = (pa_arena){0};
    require(pa_digraph_init(&e->graph, nodes, e->arcs, arcs, &e->arena));
    require(pa_find_components(&e->components, &e->graph, &e->arena));
}

static bool reaches(const pa_digraph *graph, uint32_t from, uint32_t to, uint32_t avoided) {
    bool reached[MOST_NODES] = {false};
    reached[from] = from != avoided;
    for (uint32_t round = 0; round < graph->node_count; round++)
        for (uint32_t i = 0; i < graph->arc_count; i++)
            reached[graph->arcs[i].to] |=
                reached[graph->arcs[i].from] && graph->arcs[i].to != avoided;
    return reached[to];
}

static void components_hold_the_nodes_that_reach_each_other(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        example e;
        make_example(&e, &seed);
        const uint32_t *of = e.components.of;
        for (uint32_t a = 0; a < e.graph.node_count; a++)
            for (uint32_t b = 0; b < a; b++)
                assert_int_equal(of[a] == of[b], reaches(&e.graph, a, b, PA_NONE) &&
                                                     reaches(&e.graph, b, a, PA_NONE));
        for (uint32_t i = 0; i < e.graph.arc_count; i++)
            assert_true(of[e.arcs[i].from] >= of[e.arcs[i].to]);
        pa_arena_free(&e.arena);
    }
}

static bool is_above(const pa_dominators *tree, uint32_t above, uint32_t below) {
    while (below != PA_NONE && below != above)
        below = tree->parent[below];
    return below == above;
}

static void a_dominator_lies_on_every_path_from_the_entry(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        example e;
        make_example(&e, &seed);
        uint32_t entry = random_below(&seed, e.graph.node_count);
        uint32_t position_of[MOST_NODES];
        pa_dominators tree;
        require(pa_find_dominators(&tree, &e.graph, &e.components, entry, position_of, &e.arena));
        for (uint32_t above = 0; above < tree.count; above++)
            for (uint32_t below = 0; below < tree.count; below++)
                assert_int_equal(is_above(&tree, above, below),
                                 !reaches(&e.graph, entry, tree.node[below], tree.node[above]));
        pa_arena_free(&e.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(components_hold_the_nodes_that_reach_each_other),
        cmocka_unit_test(a_dominator_lies_on_every_path_from_the_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
