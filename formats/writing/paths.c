#include "writing/paths.h"

#include "base/sort.h"

/* Ids rise along a path, so whichever of the two nodes is higher cannot be a shared one. */
size_t pa_path_shared(const pa_path *path, const pa_stacks *stacks, uint32_t node) {
    size_t count = path->count;
    while (count && path->items[count - 1] != node)
        if (path->items[count - 1] > node)
            count--;
        else
            node = stacks->nodes.items[node].parent;
    return count;
}

bool pa_path_move(pa_path *path, const pa_stacks *stacks, uint32_t node) {
    size_t shared = path->count = pa_path_shared(path, stacks, node);
    uint32_t last_shared = shared ? path->items[shared - 1] : PA_STACK_BASE;
    for (; node != last_shared; node = stacks->nodes.items[node].parent)
        if (!pa_array_push(path, node))
            return false;
    for (size_t low = shared, high = path->count; low + 1 < high; low++, high--) {
        uint32_t outer = path->items[high - 1];
        path->items[high - 1] = path->items[low];
        path->items[low] = outer;
    }
    return true;
}

static int by_time(const void *context, uint32_t a, uint32_t b) {
    const pa_moment *moments = context;
    return PA_COMPARE(moments[a].time, moments[b].time);
}

bool pa_group_samples(pa_writing *writing, pa_groups *by_track) {
    const pa_stacks *stacks = writing->stacks;
    uint32_t track_count = (uint32_t)writing->profile->tracks.count;
    uint32_t *group = calloc(stacks->samples.count + 1, sizeof *group);
    for (size_t id = 0; group && id < stacks->samples.count; id++) {
        uint32_t track = stacks->samples.items[id].track;
        group[id] = track == PA_NONE ? track_count : track;
    }
    bool ok = group && pa_group_by(by_track, (size_t)track_count + 1, group, sizeof *group,
                                   stacks->samples.count, &writing->arena);
    for (uint32_t track = 0; ok && stacks->moments.count && track <= track_count; track++)
        ok = pa_sort_ids(by_track->items + by_track->first[track], pa_group_size(*by_track, track),
                         by_time, stacks->moments.items);
    free(group);
    return ok;
}
