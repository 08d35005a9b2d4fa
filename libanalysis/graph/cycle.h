/* Cycles laid out as trees: each member stands once, under its immediate dominator.
 *
 * Every path to a function passes through its dominator, so the cost placed under a member is
 * certainly part of that member's cumulative cost. Placing members under their heaviest caller
 * would add up too, but can show a cheap function as costly. */
#ifndef PA_GRAPH_CYCLE_H
#define PA_GRAPH_CYCLE_H

#include "graph/flow.h"

/* One component, as entered at one member. Arrays are by position. */
typedef struct pa_cycle {
    pa_dominators dominators;
    pa_groups children;
    double *cost;           /* self cost and leaving edges of all that the member dominates */
    uint32_t *first, *size; /* its subtree, as a range in preorder */
    uint32_t *position_by_rank;
} pa_cycle;

/* Layouts, made on demand. Set `flow` and zero the rest. */
typedef struct pa_cycles {
    const pa_flow *flow;
    PA_ARRAY(pa_cycle) made;
    size_t members_made;
    uint32_t *entered_at; /* by function: its layout plus one */
    uint32_t *rank;       /* by function: its place among its component's members */
    uint32_t *scratch;
    pa_arena arena;
} pa_cycles;

/* Gives the index in `made` of the layout for an entry. That is PA_NONE once so many have been made
 * that memory would suffer. */
bool pa_cycles_enter(pa_cycles *cycles, uint32_t entry, uint32_t *index);
void pa_cycles_free(pa_cycles *cycles);

static inline uint32_t pa_cycle_position(const pa_cycles *cycles, const pa_cycle *cycle,
                                         uint32_t member) {
    return cycle->position_by_rank[cycles->rank[member]];
}

/* A position dominates itself. */
static inline bool pa_cycle_dominates(const pa_cycle *cycle, uint32_t above, uint32_t below) {
    return cycle->first[below] - cycle->first[above] < cycle->size[above];
}

#endif
