/* Lengauer and Tarjan's algorithm with simple path compression. All arrays are indexed by position,
 * which is the order of a depth-first search from the entry. */
#include "base/digraph.h"

typedef struct solver {
    const pa_digraph *graph;
    const pa_components *components;
    pa_dominators *tree;
    uint32_t *position_of;
    uint32_t *search_parent;
    uint32_t *semi;     /* the semidominator */
    uint32_t *ancestor; /* in the forest of positions already handled */
    uint32_t *best;     /* the position of least semidominator on the way up to `ancestor` */
    uint32_t *bucket, *next_in_bucket;
    uint32_t *stack;
} solver;

static void number_depth_first(solver *s, uint32_t entry, uint32_t *next_arc) {
    const pa_digraph *graph = s->graph;
    PA_EACH (member, s->components->members, s->components->of[entry])
        s->position_of[member] = PA_NONE;
    uint32_t count = 1;
    s->position_of[entry] = 0;
    s->tree->node[0] = entry;
    s->search_parent[0] = PA_NONE;
    for (uint32_t at = 0; at != PA_NONE;) {
        uint32_t node = s->tree->node[at];
        if (next_arc[at] == pa_group_size(graph->leaving, node)) {
            at = s->search_parent[at];
            continue;
        }
        pa_arc arc = graph->arcs[graph->leaving.items[graph->leaving.first[node] + next_arc[at]++]];
        if (pa_arc_is_inside(s->components, arc) && s->position_of[arc.to] == PA_NONE) {
            s->position_of[arc.to] = count;
            s->tree->node[count] = arc.to;
            s->search_parent[count] = at;
            at = count++;
        }
    }
}

static uint32_t least_semi_above(solver *s, uint32_t position) {
    if (s->ancestor[position] == PA_NONE)
        return position;
    uint32_t depth = 0;
    for (uint32_t at = position; s->ancestor[s->ancestor[at]] != PA_NONE; at = s->ancestor[at])
        s->stack[depth++] = at;
    while (depth) {
        uint32_t at = s->stack[--depth];
        uint32_t above = s->ancestor[at];
        if (s->semi[s->best[above]] < s->semi[s->best[at]])
            s->best[at] = s->best[above];
        s->ancestor[at] = s->ancestor[above];
    }
    return s->best[position];
}

static void solve(solver *s) {
    uint32_t count = s->tree->count;
    uint32_t *dominator = s->tree->parent;
    for (uint32_t at = 0; at < count; at++) {
        s->semi[at] = s->best[at] = at;
        s->ancestor[at] = s->bucket[at] = PA_NONE;
    }
    for (uint32_t at = count - 1; at > 0; at--) {
        PA_EACH (id, s->graph->entering, s->tree->node[at]) {
            pa_arc arc = s->graph->arcs[id];
            if (!pa_arc_is_inside(s->components, arc))
                continue;
            uint32_t candidate = s->semi[least_semi_above(s, s->position_of[arc.from])];
            if (candidate < s->semi[at])
                s->semi[at] = candidate;
        }
        s->next_in_bucket[at] = s->bucket[s->semi[at]];
        s->bucket[s->semi[at]] = at;
        uint32_t parent = s->ancestor[at] = s->search_parent[at];
        for (uint32_t held = s->bucket[parent]; held != PA_NONE; held = s->next_in_bucket[held]) {
            uint32_t least = least_semi_above(s, held);
            dominator[held] = s->semi[least] < s->semi[held] ? least : parent;
        }
        s->bucket[parent] = PA_NONE;
    }
    dominator[0] = PA_NONE;
    for (uint32_t at = 1; at < count; at++)
        if (dominator[at] != s->semi[at])
            dominator[at] = dominator[dominator[at]];
}

bool pa_find_dominators(pa_dominators *tree, const pa_digraph *graph,
                        const pa_components *components, uint32_t entry, uint32_t *position_of,
                        pa_arena *arena) {
    uint32_t count = pa_group_size(components->members, components->of[entry]);
    *tree = (pa_dominators){count, pa_arena_array(arena, uint32_t, count),
                            pa_arena_array(arena, uint32_t, count)};
    enum {
        WORK_ARRAYS = 8
    };
    uint32_t *work = calloc(count, WORK_ARRAYS * sizeof *work);
    bool ok = work && !arena->failed;
    if (ok) {
        size_t n = count;
        solver s = {.graph = graph,
                    .components = components,
                    .tree = tree,
                    .search_parent = work,
                    .semi = work + n,
                    .ancestor = work + 2 * n,
                    .best = work + 3 * n,
                    .bucket = work + 4 * n,
                    .next_in_bucket = work + 5 * n,
                    .stack = work + 6 * n};
        s.position_of = position_of;
        number_depth_first(&s, entry, work + 7 * n);
        solve(&s);
    }
    free(work);
    return ok;
}
