#include "perf/code/dwarf_index.h"

#include <dwarf.h>

typedef enum search {
    FUNCTIONS,
    FUNCTIONS_AT_ANY_DEPTH,
    INLINED_CALLS,
} search;

typedef struct entry {
    Dwarf_Die die;
    uint32_t parent;
} entry;

/* Adds the entry if it has code, and then makes it the parent of what lies within it. The linker
 * leaves the entries of discarded code at address 0 or 1. */
static bool add_scope(pa_perf_dwarf_index *index, pa_perf_ranges *ranges, entry *found,
                      bool is_inlined) {
    size_t known = ranges->count;
    Dwarf_Addr base;
    pa_perf_range range = {.id = (uint32_t)index->scopes.count};
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(&found->die, at, &base, &range.start, &range.end)) > 0;)
        if (range.start > 1 && !pa_array_push(ranges, range))
            return false;
    if (ranges->count == known)
        return true;
    pa_perf_scope scope = {found->die, found->parent, PA_NONE, is_inlined, false};
    if (is_inlined)
        found->parent = range.id;
    return pa_array_push(&index->scopes, scope);
}

static bool list_units(pa_perf_dwarf_index *index, Dwarf *dwarf) {
    index->listed_units = true;
    entry unit = {.parent = PA_NONE};
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit.die, NULL) == 0;)
        if (type == DW_UT_compile && !add_scope(index, &index->units, &unit, false))
            return false;
    return pa_perf_ranges_seal(&index->units);
}

static bool is_worth_entering(int tag, search wanted) {
    switch (tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
        return wanted != INLINED_CALLS;
    case DW_TAG_subprogram:
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return wanted == FUNCTIONS_AT_ANY_DEPTH;
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return wanted != FUNCTIONS;
    default:
        return tag == DW_TAG_inlined_subroutine && wanted == INLINED_CALLS;
    }
}

static bool build_table(pa_perf_dwarf_index *index, uint32_t owner, search wanted) {
    if (!pa_array_push(&index->tables, (pa_perf_ranges){0}))
        return false;
    index->scopes.items[owner].table = (uint32_t)index->tables.count - 1;
    pa_perf_ranges *table = &index->tables.items[index->tables.count - 1];
    int wanted_tag = wanted == INLINED_CALLS ? DW_TAG_inlined_subroutine : DW_TAG_subprogram;
    PA_ARRAY(entry) unvisited = {0};
    entry next = {.parent = owner};
    bool ok = dwarf_child(&index->scopes.items[owner].die, &next.die) != 0 ||
              pa_array_push(&unvisited, next);
    while (ok && unvisited.count) {
        entry current = unvisited.items[--unvisited.count];
        int tag = dwarf_tag(&current.die);
        next.parent = current.parent;
        ok = (dwarf_siblingof(&current.die, &next.die) != 0 || pa_array_push(&unvisited, next)) &&
             (tag != wanted_tag || add_scope(index, table, &current, wanted == INLINED_CALLS));
        next.parent = current.parent;
        if (ok && is_worth_entering(tag, wanted) && dwarf_child(&current.die, &next.die) == 0)
            ok = pa_array_push(&unvisited, next);
    }
    pa_array_free(&unvisited);
    return ok && pa_perf_ranges_seal(table);
}

static bool find_within(pa_perf_dwarf_index *index, uint32_t owner, search wanted, uint64_t address,
                        uint32_t *found) {
    if (index->scopes.items[owner].table == PA_NONE && !build_table(index, owner, wanted))
        return false;
    *found = pa_perf_ranges_find(&index->tables.items[index->scopes.items[owner].table], address);
    return true;
}

/* Few functions lie within others or within types, and looking there means reading all of a unit.
 */
static bool find_function(pa_perf_dwarf_index *index, uint32_t unit, uint64_t address,
                          uint32_t *function) {
    if (!find_within(index, unit, FUNCTIONS, address, function))
        return false;
    if (*function != PA_NONE || index->scopes.items[unit].searched_deeply)
        return true;
    index->scopes.items[unit].searched_deeply = true;
    index->scopes.items[unit].table = PA_NONE;
    return find_within(index, unit, FUNCTIONS_AT_ANY_DEPTH, address, function);
}

bool pa_perf_find_scope(pa_perf_dwarf_index *index, Dwarf *dwarf, uint64_t address,
                        uint32_t *scope) {
    if (dwarf && !index->listed_units && !list_units(index, dwarf))
        return false;
    uint32_t unit = pa_perf_ranges_find(&index->units, address);
    uint32_t function = PA_NONE;
    uint32_t call = PA_NONE;
    bool ok = (unit == PA_NONE || find_function(index, unit, address, &function)) &&
              (function == PA_NONE || find_within(index, function, INLINED_CALLS, address, &call));
    *scope = call == PA_NONE ? function : call;
    return ok;
}

void pa_perf_dwarf_index_free(pa_perf_dwarf_index *index) {
    for (size_t id = 0; id < index->tables.count; id++)
        pa_array_free(&index->tables.items[id]);
    pa_array_free(&index->tables);
    pa_array_free(&index->scopes);
    pa_array_free(&index->units);
}
