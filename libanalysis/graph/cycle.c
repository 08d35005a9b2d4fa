#include "graph/cycle.h"

enum {
    MOST_MEMBERS_LAID_OUT = 4 * 1000 * 1000
};

static bool prepare(pa_cycles *cycles) {
    const pa_flow *flow = cycles->flow;
    cycles->entered_at = pa_arena_array(&cycles->arena, uint32_t, flow->graph.node_count);
    cycles->rank = pa_arena_array(&cycles->arena, uint32_t, flow->graph.node_count);
    cycles->scratch = pa_arena_array(&cycles->arena, uint32_t, flow->graph.node_count);
    if (cycles->arena.failed)
        return false;
    pa_groups members = flow->components.members;
    for (uint32_t at = 0; at < flow->graph.node_count; at++)
        cycles->rank[members.items[at]] =
            at - members.first[flow->components.of[members.items[at]]];
    return true;
}

static void measure(const pa_cycles *cycles, pa_cycle *cycle) {
    const pa_dominators *tree = &cycle->dominators;
    for (uint32_t at = tree->count; at-- > 0;) {
        uint32_t member = tree->node[at];
        cycle->position_by_rank[cycles->rank[member]] = at;
        cycle->cost[at] += cycles->flow->self[member] + cycles->flow->leaving[member];
        cycle->size[at]++;
        if (at > 0) {
            cycle->cost[tree->parent[at]] += cycle->cost[at];
            cycle->size[tree->parent[at]] += cycle->size[at];
        }
    }
    for (uint32_t at = 0; at < tree->count; at++) {
        uint32_t next = cycle->first[at] + 1;
        PA_EACH (child, cycle->children, at) {
            cycle->first[child] = next;
            next += cycle->size[child];
        }
    }
}

static bool lay_out(pa_cycles *cycles, uint32_t entry, pa_cycle *cycle) {
    const pa_flow *flow = cycles->flow;
    pa_arena *arena = &cycles->arena;
    pa_dominators *tree = &cycle->dominators;
    if (!pa_find_dominators(tree, &flow->graph, &flow->components, entry, cycles->scratch, arena))
        return false;
    cycle->cost = pa_arena_array(arena, double, tree->count);
    cycle->first = pa_arena_array(arena, uint32_t, tree->count);
    cycle->size = pa_arena_array(arena, uint32_t, tree->count);
    cycle->position_by_rank = pa_arena_array(arena, uint32_t, tree->count);
    if (arena->failed || !pa_group_by(&cycle->children, tree->count, tree->parent,
                                      sizeof *tree->parent, tree->count, arena))
        return false;
    measure(cycles, cycle);
    return true;
}

bool pa_cycles_enter(pa_cycles *cycles, uint32_t entry, uint32_t *index) {
    if (!cycles->entered_at && !prepare(cycles))
        return false;
    if (!cycles->entered_at[entry] && cycles->members_made < MOST_MEMBERS_LAID_OUT) {
        pa_cycle cycle;
        if (!lay_out(cycles, entry, &cycle) || !pa_array_push(&cycles->made, cycle))
            return false;
        cycles->members_made += cycle.dominators.count;
        cycles->entered_at[entry] = (uint32_t)cycles->made.count;
    }
    *index = cycles->entered_at[entry] - 1;
    return true;
}

void pa_cycles_free(pa_cycles *cycles) {
    pa_array_free(&cycles->made);
    pa_arena_free(&cycles->arena);
}
