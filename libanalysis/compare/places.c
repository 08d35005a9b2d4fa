/* Which files are one file in different checkouts, or under different names. */
#include "compare/matched.h"
#include "model/provenance.h"

enum {
    /* Files that a run has side by side are not one file. The first so many runs are asked. */
    RUNS_IN_MASK = 64,
    MOST_PAIRS_TRIED_BY_NAMES = 1 << 16
};

typedef struct placing {
    const pa_matched *matched;
    size_t count;
    uint32_t *same;     /* by place; PA_NONE until a run has it */
    uint64_t *run_mask; /* by place, and for the one that stands for others theirs too */
    uint8_t *side_mask;
    uint32_t *claimed_by; /* the last run that has the place in any spelling, plus one */
    uint32_t *ids;        /* scratch: the fresh places, then the known */
    const char **paths;
    size_t *partners;
} placing;

static uint32_t place_at(const pa_matched *matched, const pa_kept_run *run, size_t index) {
    return matched->comparison->spellings.items[run->measures[index].spelling].place;
}

static void join(placing *p, uint32_t place, uint32_t known) {
    if (p->run_mask[place] & p->run_mask[known])
        return;
    p->same[place] = known;
    p->run_mask[known] |= p->run_mask[place];
    p->side_mask[known] |= p->side_mask[place];
}

static bool place_run(placing *p, uint32_t index) {
    const pa_kept_run *run = p->matched->runs[index];
    size_t fresh = 0;
    for (size_t i = 0; i < run->about.item_count; i++) {
        uint32_t place = place_at(p->matched, run, i);
        if (p->same[place] == PA_NONE)
            p->ids[fresh++] = p->same[place] = place;
        p->claimed_by[p->same[place]] = index + 1;
    }
    size_t all = fresh;
    for (uint32_t place = 0; fresh && place < p->count; place++)
        if (p->same[place] == place && p->claimed_by[place] != index + 1)
            p->ids[all++] = place;
    for (size_t i = 0; i < all; i++)
        p->paths[i] = p->matched->comparison->places.items[p->ids[i]];
    if (all > fresh && !pa_pair_paths(p->paths + fresh, all - fresh, p->paths, fresh, p->partners))
        return false;
    for (size_t i = 0; all > fresh && i < fresh; i++)
        if (p->partners[i] != PA_UNPAIRED)
            join(p, p->ids[i], p->ids[fresh + p->partners[i]]);
    return true;
}

/* The distinct names in the places that only one side has, as keys of name and place. */
typedef struct name_sets {
    pa_index index;
    pa_groups spellings; /* by place */
} name_sets;

static uint32_t hash_name(const char *name, uint32_t place) {
    return (uint32_t)pa_hash_mix(pa_hash_mix(0, (uintptr_t)name), place);
}

static bool has_name(const placing *p, const name_sets *sets, uint32_t place, const char *name) {
    const pa_spelling *spellings = p->matched->comparison->spellings.items;
    pa_probe probe = pa_index_probe(&sets->index, hash_name(name, place));
    for (uint32_t id; (id = pa_probe_next(&probe)) != PA_NONE;)
        if (spellings[id].name == name && p->same[spellings[id].place] == place)
            return true;
    return false;
}

static bool gather_names(const placing *p, name_sets *sets, pa_arena *arena) {
    const pa_comparison *comparison = p->matched->comparison;
    uint32_t *keys = pa_arena_array(arena, uint32_t, comparison->spellings.count);
    for (uint32_t id = 0; keys && id < comparison->spellings.count; id++) {
        const pa_spelling *spelling = &comparison->spellings.items[id];
        uint32_t place = p->same[spelling->place];
        /* Every file has a <module>, and every object an [unknown]. */
        bool counts = place != PA_NONE && p->side_mask[place] != 3 &&
                      !strchr("<[", spelling->name[0]) && !has_name(p, sets, place, spelling->name);
        keys[id] = counts ? place : PA_NONE;
        if (counts && !pa_index_add(&sets->index, hash_name(spelling->name, place), id))
            return false;
    }
    return keys && pa_group_by(&sets->spellings, p->count, keys, sizeof *keys,
                               comparison->spellings.count, arena);
}

/* The share of the smaller set that the other has too, less a little for a difference in size. */
static double likeness(const placing *p, const name_sets *sets, uint32_t a, uint32_t b) {
    double shared = 0;
    PA_EACH (id, sets->spellings, a)
        shared += has_name(p, sets, b, p->matched->comparison->spellings.items[id].name);
    return 2 * shared / (pa_group_size(sets->spellings, a) + pa_group_size(sets->spellings, b));
}

static size_t list_lone(const placing *p, const name_sets *sets, pa_side side, uint32_t *list) {
    size_t count = 0;
    for (uint32_t place = 0; place < p->count; place++) {
        const char *path = p->matched->comparison->places.items[place];
        if (p->side_mask[place] == 1 << side && pa_group_size(sets->spellings, place) &&
            pa_provenance_of_path(path) == PA_CODE_OTHER)
            list[count++] = place;
    }
    return count;
}

/* old.py and new.py, or two builds of a program, are known by the functions in them. */
static bool pair_by_names(placing *p, pa_arena *arena) {
    name_sets sets = {0};
    bool ok = gather_names(p, &sets, arena);
    size_t olds = ok ? list_lone(p, &sets, PA_BASE, p->ids) : 0;
    size_t news = ok ? list_lone(p, &sets, PA_HEAD, p->ids + olds) : 0;
    for (size_t i = 0; olds * news <= MOST_PAIRS_TRIED_BY_NAMES && i < news; i++) {
        uint32_t best = PA_NONE;
        double most = 0.5;
        for (size_t j = 0; j < olds; j++) {
            double found = likeness(p, &sets, p->ids[olds + i], p->ids[j]);
            if (found > most && p->side_mask[p->ids[j]] != 3)
                most = found, best = p->ids[j];
        }
        if (best != PA_NONE)
            join(p, p->ids[olds + i], best);
    }
    pa_index_free(&sets.index);
    return ok;
}

uint32_t *pa_match_places(pa_matched *matched) {
    pa_arena *arena = &matched->arena;
    size_t count = matched->comparison->places.count;
    placing p = {matched,
                 count,
                 pa_arena_array(arena, uint32_t, count),
                 pa_arena_array(arena, uint64_t, count),
                 pa_arena_array(arena, uint8_t, count),
                 pa_arena_array(arena, uint32_t, count),
                 pa_arena_array(arena, uint32_t, count),
                 pa_arena_array(arena, const char *, count),
                 pa_arena_array(arena, size_t, count)};
    if (arena->failed)
        return NULL;
    memset(p.same, 0xFF, count * sizeof *p.same);
    for (uint32_t index = 0; index < matched->run_count; index++) {
        const pa_kept_run *run = matched->runs[index];
        for (size_t i = 0; i < run->about.item_count; i++) {
            uint32_t place = place_at(matched, run, i);
            p.run_mask[place] |= index < RUNS_IN_MASK ? (uint64_t)1 << index : 0;
            p.side_mask[place] |= (uint8_t)(1 << run->side);
        }
    }
    for (uint32_t index = 0; index < matched->run_count; index++)
        if (!place_run(&p, index))
            return NULL;
    if (!pair_by_names(&p, arena))
        return NULL;
    for (size_t place = 0; place < count; place++)
        p.same[place] = p.same[place] == PA_NONE ? (uint32_t)place : p.same[p.same[place]];
    return p.same;
}
