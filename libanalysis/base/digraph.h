/* Directed graphs on nodes 0..n-1: adjacency, strongly connected components and dominators.
 * Results live in the arena that is passed in. Nothing here recurses. */
#ifndef PA_BASE_DIGRAPH_H
#define PA_BASE_DIGRAPH_H

#include "base/arena.h"
#include "base/array.h"

typedef struct pa_arc {
    uint32_t from, to;
} pa_arc;

/* Items grouped by a key: group g holds items[first[g]] up to, not including, items[first[g+1]]. */
typedef struct pa_groups {
    uint32_t *first;
    uint32_t *items;
} pa_groups;

/* Runs the next statement with `item` set to each member of a group. */
#define PA_EACH(item, groups, group)                                                               \
    for (uint32_t item, item##_at = (groups).first[group],                                         \
                        item##_end = (groups).first[(group) + 1];                                  \
         item##_at < item##_end && (item = (groups).items[item##_at], true); item##_at++)

static inline uint32_t pa_group_size(pa_groups groups, uint32_t group) {
    return groups.first[group + 1] - groups.first[group];
}

/* Groups the numbers 0..count-1, keeping their order. Item i has the uint32_t key found
 * `i * stride` bytes after `keys`. Items whose key is PA_NONE are left out. */
bool pa_group_by(pa_groups *groups, size_t group_count, const void *keys, size_t stride,
                 size_t count, pa_arena *arena);

typedef struct pa_digraph {
    uint32_t node_count, arc_count;
    const pa_arc *arcs; /* borrowed */
    pa_groups leaving;  /* arc ids by their `from` node */
    pa_groups entering; /* arc ids by their `to` node */
} pa_digraph;

bool pa_digraph_init(pa_digraph *graph, size_t node_count, const pa_arc *arcs, size_t arc_count,
                     pa_arena *arena);

/* Components are numbered so that every arc between two leads to the lower number. */
typedef struct pa_components {
    uint32_t count;
    uint32_t *of; /* by node */
    pa_groups members;
    bool *cyclic; /* by component: it has an arc inside, if only from a node to itself */
} pa_components;

bool pa_find_components(pa_components *components, const pa_digraph *graph, pa_arena *arena);

static inline bool pa_arc_is_inside(const pa_components *components, pa_arc arc) {
    return components->of[arc.from] == components->of[arc.to];
}

/* The dominator tree of one component, entered at one of its members. Positions count from 0, the
 * entry, and a dominator always has a lower position than what it dominates. */
typedef struct pa_dominators {
    uint32_t count;
    uint32_t *node;   /* by position */
    uint32_t *parent; /* by position: the immediate dominator's position; PA_NONE for the entry */
} pa_dominators;

/* `position_of` has a slot for every node of the graph. The members' slots receive their
 * positions. */
bool pa_find_dominators(pa_dominators *tree, const pa_digraph *graph,
                        const pa_components *components, uint32_t entry, uint32_t *position_of,
                        pa_arena *arena);

#endif
