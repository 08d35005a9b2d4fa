/* Finds the entries of debug information that cover an address. libdw's own dwarf_getscopes walks a
 * whole unit each time, and finds units through .debug_aranges, which clang does not write. */
#ifndef PA_PERF_DWARF_INDEX_H
#define PA_PERF_DWARF_INDEX_H

#include <elfutils/libdw.h>

#include "perf/code/ranges.h"

/* A unit, a function, or an inlined call. */
typedef struct pa_perf_scope {
    Dwarf_Die die;
    uint32_t parent; /* PA_NONE for a unit; the unit for a function */
    uint32_t table;  /* of the ranges within a unit or function; PA_NONE until it is needed */
    bool is_inlined;
    bool searched_deeply; /* a unit's table has the functions that are declared within others */
} pa_perf_scope;

/* It grows by the units and functions that are asked about. A zeroed index is empty. */
typedef struct pa_perf_dwarf_index {
    PA_ARRAY(pa_perf_scope) scopes; /* each comes after its parent */
    PA_ARRAY(pa_perf_ranges) tables;
    pa_perf_ranges units;
    bool listed_units;
} pa_perf_dwarf_index;

/* Sets `scope` to the innermost function or inlined call at an address, or to PA_NONE. */
bool pa_perf_find_scope(pa_perf_dwarf_index *index, Dwarf *dwarf, uint64_t address,
                        uint32_t *scope);

void pa_perf_dwarf_index_free(pa_perf_dwarf_index *index);

#endif
