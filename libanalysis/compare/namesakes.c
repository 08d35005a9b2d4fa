/* From spellings to items. Those with one name in one file are one item, unless a run has several:
 * the __init__ of two classes, or the lines of a function. Those are told apart by their order. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/sort.h"
#include "compare/align.h"
#include "compare/matched.h"

typedef struct usage {
    uint32_t runs[2]; /* by side */
    double cost[2], calls[2];
    uint64_t run_mask; /* a bit for each run, by its number modulo 64 */
} usage;

typedef struct family {
    const char *name; /* NULL for items that are only a line */
    uint32_t place;
    uint32_t last_run, in_last_run, most_in_a_run;
} family;

typedef struct grouping {
    pa_matched *matched;
    const pa_spelling *spellings;
    bool by_line; /* every item is a line */
    usage *usages;
    uint32_t *family_of;
    PA_ARRAY(family) families;
    pa_index family_index;
    pa_spot *spots;     /* scratch, like the next */
    uint32_t *spot_ids; /* by side and spelling */
} grouping;

/* A memory snapshot has no function names, and calls a frame "app.py:21". */
static bool is_named_by_line(const pa_spelling *spelling) {
    if (!spelling->file || !strchr(spelling->name, ':'))
        return false;
    char end[16];
    snprintf(end, sizeof end, ":%" PRIu32, spelling->line);
    return pa_slice_ends(pa_slice_of(spelling->name), end);
}

static uint32_t find_family(grouping *g, const pa_spelling *spelling, uint32_t place) {
    const char *name = is_named_by_line(spelling) ? NULL : spelling->name;
    uint32_t hash = (uint32_t)pa_hash_mix(pa_hash_mix(0, (uintptr_t)name), place);
    pa_probe probe = pa_index_probe(&g->family_index, hash);
    uint32_t id;
    while ((id = pa_probe_next(&probe)) != PA_NONE)
        if (g->families.items[id].name == name && g->families.items[id].place == place)
            return id;
    id = (uint32_t)g->families.count;
    return pa_array_push(&g->families, (family){.name = name, .place = place}) &&
                   pa_index_add(&g->family_index, hash, id)
               ? id
               : PA_NONE;
}

static void count_usage(grouping *g, uint32_t index) {
    const pa_kept_run *run = g->matched->runs[index];
    double runs = g->matched->sides[run->side].count;
    for (size_t i = 0; i < run->about.item_count; i++) {
        const pa_run_measure *measure = &run->measures[i];
        usage *used = &g->usages[measure->spelling];
        used->runs[run->side]++;
        used->run_mask |= (uint64_t)1 << index % 64;
        used->cost[run->side] += isnan(measure->cumulative) ? 0 : measure->cumulative / runs;
        used->calls[run->side] += measure->calls;
        family *kin = &g->families.items[g->family_of[measure->spelling]];
        kin->in_last_run = kin->last_run == index ? kin->in_last_run + 1 : 1;
        kin->last_run = index;
        if (kin->in_last_run > kin->most_in_a_run)
            kin->most_in_a_run = kin->in_last_run;
    }
}

static int by_position(const void *spellings, uint32_t a, uint32_t b) {
    const pa_spelling *left = (const pa_spelling *)spellings + a;
    const pa_spelling *right = (const pa_spelling *)spellings + b;
    if (left->line != right->line)
        return left->line < right->line ? -1 : 1;
    return PA_COMPARE(left->column, right->column);
}

static void set_item(pa_matched *matched, uint32_t spelling, uint32_t item) {
    matched->item_of[PA_BASE][spelling] = matched->item_of[PA_HEAD][spelling] = item;
}

/* A side made of several commits has a function at several lines. If each run has them all, the
 * Nth of one run is the Nth of every other. */
static bool number_by_order(grouping *g, const uint32_t *members, size_t count, uint32_t wanted) {
    uint32_t seen[64] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t mask = g->usages[members[i]].run_mask;
        uint32_t order = PA_NONE;
        for (unsigned bit = 0; bit < PA_COUNT_OF(seen); bit++) {
            if (!(mask >> bit & 1))
                continue;
            if (order != PA_NONE && order != seen[bit])
                return false;
            order = seen[bit]++;
        }
        set_item(g->matched, members[i], g->matched->item_count + (order == PA_NONE ? 0 : order));
    }
    for (unsigned bit = 0; bit < PA_COUNT_OF(seen); bit++)
        if (seen[bit] && seen[bit] != wanted)
            return false;
    g->matched->item_count += wanted;
    return true;
}

static pa_spots spots_of(grouping *g, const uint32_t *members, size_t count, pa_side side) {
    pa_spots spots = {g->spots + side * count, 0};
    for (size_t i = 0; i < count; i++) {
        const pa_spelling *spelling = &g->spellings[members[i]];
        const usage *used = &g->usages[members[i]];
        if (!used->runs[side])
            continue;
        pa_spot *last = spots.count ? &spots.items[spots.count - 1] : NULL;
        if (last && last->line == spelling->line && last->column == spelling->column)
            last->cost += used->cost[side];
        else
            spots.items[spots.count++] = (pa_spot){spelling->line,
                                                   spelling->column,
                                                   spelling->detail,
                                                   used->cost[side],
                                                   used->calls[side] / used->runs[side],
                                                   PA_NONE};
        g->spot_ids[side * count + i] = (uint32_t)spots.count - 1;
    }
    return spots;
}

/* After a move, one spelling can be one item in the base and another in the head. */
static bool number_by_alignment(grouping *g, const uint32_t *members, size_t count) {
    pa_matched *matched = g->matched;
    pa_spots olds = spots_of(g, members, count, PA_BASE);
    pa_spots news = spots_of(g, members, count, PA_HEAD);
    if (!pa_align_spots(olds, news))
        return false;
    uint32_t next = (uint32_t)olds.count;
    for (size_t j = 0; j < news.count; j++)
        if (news.items[j].partner == PA_NONE)
            news.items[j].partner = next++;
    for (size_t i = 0; i < count; i++) {
        if (g->usages[members[i]].runs[PA_BASE])
            matched->item_of[PA_BASE][members[i]] = matched->item_count + g->spot_ids[i];
        if (g->usages[members[i]].runs[PA_HEAD])
            matched->item_of[PA_HEAD][members[i]] =
                matched->item_count + news.items[g->spot_ids[count + i]].partner;
    }
    matched->item_count += next;
    return true;
}

static bool number_family(grouping *g, const family *kin, uint32_t *members, size_t count) {
    if (!pa_sort_ids(members, count, by_position, g->spellings))
        return false;
    bool are_lines = g->by_line || !kin->name;
    const pa_spelling *first = &g->spellings[members[0]];
    if (!are_lines && (kin->most_in_a_run <= 1 || first->line == 0)) {
        for (size_t i = 0; i < count; i++)
            set_item(g->matched, members[i], g->matched->item_count);
        g->matched->item_count++;
        return true;
    }
    return (!are_lines && number_by_order(g, members, count, kin->most_in_a_run)) ||
           number_by_alignment(g, members, count);
}

bool pa_match_namesakes(pa_matched *matched, const uint32_t *same_place) {
    size_t count = matched->comparison->spellings.count;
    pa_arena scratch = {0};
    grouping g = {.matched = matched,
                  .spellings = matched->comparison->spellings.items,
                  .by_line = strcmp(matched->runs[0]->about.view, "lines") == 0,
                  .usages = pa_arena_array(&scratch, usage, count),
                  .family_of = pa_arena_array(&scratch, uint32_t, count),
                  .spots = pa_arena_array(&scratch, pa_spot, 2 * count),
                  .spot_ids = pa_arena_array(&scratch, uint32_t, 2 * count)};
    matched->item_of[PA_BASE] = pa_arena_array(&matched->arena, uint32_t, count);
    matched->item_of[PA_HEAD] = pa_arena_array(&matched->arena, uint32_t, count);
    bool ok = !scratch.failed && !matched->arena.failed;
    for (uint32_t id = 0; ok && id < count; id++) {
        g.family_of[id] = find_family(&g, &g.spellings[id], same_place[g.spellings[id].place]);
        ok = g.family_of[id] != PA_NONE;
    }
    for (uint32_t run = 0; ok && run < matched->run_count; run++)
        count_usage(&g, run);
    pa_groups members;
    ok = ok &&
         pa_group_by(&members, g.families.count, g.family_of, sizeof *g.family_of, count, &scratch);
    for (uint32_t id = 0; ok && id < g.families.count; id++)
        ok = number_family(&g, &g.families.items[id], members.items + members.first[id],
                           pa_group_size(members, id));
    pa_array_free(&g.families);
    pa_index_free(&g.family_index);
    pa_arena_free(&scratch);
    return ok;
}
