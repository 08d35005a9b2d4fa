#include "views/tick_gaps.h"

#include "base/digraph.h"

typedef struct id_range {
    const uint32_t *items;
    size_t count;
} id_range;

static id_range range_of(pa_groups groups, uint32_t group) {
    return (id_range){groups.items + groups.first[group], pa_group_size(groups, group)};
}

/* Sets the gap's duration, and says whether anything of it is left. `pieces` loses those that end
 * before the gap, which no later gap can meet. */
static bool measure(const pa_block_tree *tree, id_range *pieces, pa_tick_gap *gap, int64_t end) {
    const pa_span *all = tree->viewing->profile->spans.pieces.items;
    while (pieces->count && pa_span_end(all[pieces->items[0]]) < gap->start) {
        pieces->items++;
        pieces->count--;
    }
    size_t met = 0;
    for (; met < pieces->count && all[pieces->items[met]].start <= end; met++)
        gap->duration += pa_block_time_between(tree, pieces->items[met], gap->start, end);
    bool is_instant = gap->from && gap->to && end == gap->start;
    return gap->duration > 0 || (is_instant && met > 0);
}

static bool add_instance(const pa_block_tree *tree, uint32_t instance, id_range ticks,
                         id_range pieces, pa_tick_gaps *gaps) {
    const pa_spans *spans = &tree->viewing->profile->spans;
    bool is_open = spans->instances.items[instance] & PA_INSTANCE_OPEN;
    int64_t start = spans->pieces.items[pieces.items[0]].start;
    int64_t end = pa_span_end(spans->pieces.items[pieces.items[pieces.count - 1]]);
    for (size_t i = 0; i <= ticks.count; i++) {
        const pa_tick *from = i > 0 ? &spans->ticks.items[ticks.items[i - 1]] : NULL;
        const pa_tick *to = i < ticks.count ? &spans->ticks.items[ticks.items[i]] : NULL;
        pa_tick_gap gap = {.from = from,
                           .to = to,
                           .start = from ? from->time : start,
                           .instance = instance,
                           .is_first = !from || (i == 1 && from->time <= start),
                           .is_last = !to || (i + 1 == ticks.count && !is_open && to->time >= end),
                           .is_open = is_open && !to};
        if (measure(tree, &pieces, &gap, to ? to->time : end) && !pa_array_push(gaps, gap))
            return false;
    }
    return true;
}

bool pa_find_tick_gaps(pa_block_tree *tree, pa_tick_gaps *gaps) {
    const pa_spans *spans = &tree->viewing->profile->spans;
    static const pa_tick no_tick;
    const pa_tick *first_tick = spans->ticks.count ? spans->ticks.items : &no_tick;
    pa_groups ticks;
    pa_groups pieces;
    bool ok = pa_group_by(&ticks, spans->instances.count, &first_tick->instance, sizeof(pa_tick),
                          spans->ticks.count, &tree->arena) &&
              pa_group_by(&pieces, spans->instances.count, tree->instance_of_piece,
                          sizeof(uint32_t), spans->pieces.count, &tree->arena);
    for (uint32_t piece = 0; ok && piece < spans->pieces.count; piece++) {
        uint32_t instance = tree->instance_of_piece[piece];
        if (instance != PA_NONE && range_of(pieces, instance).items[0] == piece)
            ok = add_instance(tree, instance, range_of(ticks, instance), range_of(pieces, instance),
                              gaps);
    }
    return ok;
}
