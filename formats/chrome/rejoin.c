#include "chrome/rejoin.h"

typedef struct joiner {
    const pa_span *pieces;
    uint32_t *parent; /* by piece */
    uint32_t *first;  /* by piece: the one that starts its event */
    uint32_t *latest; /* by instance: its last piece so far, plus one */
    int64_t *ends;
} joiner;

/* An event is cut where its parent ends, and goes on further up, before anything new starts. One
 * that starts with its parent would instead be read as the outer of the two. */
static bool continues(const joiner *j, uint32_t earlier, uint32_t later) {
    pa_span before = j->pieces[earlier];
    pa_span after = j->pieces[later];
    if (after.track != before.track || after.start != pa_span_end(before) || !after.duration ||
        after.depth >= before.depth)
        return false;
    uint32_t old_parent = j->first[j->parent[earlier]];
    uint32_t new_parent = j->parent[later];
    bool starts_with_parent = j->pieces[j->first[earlier]].start == j->pieces[old_parent].start;
    return pa_span_end(j->pieces[j->parent[earlier]]) == after.start &&
           (!starts_with_parent || j->ends[old_parent] >= pa_span_end(after)) &&
           (new_parent == PA_NONE || j->pieces[j->first[new_parent]].start < after.start);
}

int64_t *pa_chrome_rejoin(const pa_spans *spans, pa_arena *arena) {
    size_t count = spans->pieces.count;
    pa_arena scratch = {0};
    joiner j = {spans->pieces.items, pa_arena_array(&scratch, uint32_t, count),
                pa_arena_array(&scratch, uint32_t, count),
                pa_arena_array(&scratch, uint32_t, spans->instances.count),
                pa_arena_array(arena, int64_t, count)};
    bool ok = j.ends && !scratch.failed;
    for (uint32_t id = 0; ok && id < count; id++) {
        pa_span span = j.pieces[id];
        uint32_t parent = span.depth ? id - 1 : PA_NONE;
        while (parent != PA_NONE && j.pieces[parent].depth >= span.depth)
            parent = j.parent[parent];
        j.parent[id] = parent;
        uint32_t earlier = j.latest[span.instance] - 1;
        j.first[id] = earlier != PA_NONE && continues(&j, earlier, id) ? j.first[earlier] : id;
        j.ends[id] = PA_NO_TIME;
        j.ends[j.first[id]] = pa_span_end(span);
        j.latest[span.instance] = id + 1;
    }
    pa_arena_free(&scratch);
    return ok ? j.ends : NULL;
}
