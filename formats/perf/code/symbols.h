/* Names for addresses, from whatever source. A zeroed table is empty. */
#ifndef PA_PERF_SYMBOLS_H
#define PA_PERF_SYMBOLS_H

#include "base/arena.h"
#include "base/slice.h"
#include "perf/code/ranges.h"

typedef struct pa_perf_symbol {
    const char *name; /* NULL for what is not code */
    const char *file; /* only where it tells apart local symbols of one name */
    /* 0 in lists, where the last entry for an address wins. In a binary, the higher one wins. */
    uint8_t rank;
} pa_perf_symbol;

typedef struct pa_perf_symbols {
    PA_ARRAY(pa_perf_symbol) list;
    pa_perf_ranges ranges; /* to be sealed before a search */
    pa_arena names;
} pa_perf_symbols;

/* The symbol's strings are borrowed. */
bool pa_perf_add_symbol(pa_perf_symbols *symbols, pa_perf_symbol symbol, pa_perf_range range);

/* As pa_perf_add_symbol, with a copy of the name. */
bool pa_perf_add_listed_symbol(pa_perf_symbols *symbols, pa_slice name, pa_perf_range range);

/* NULL in a gap. */
const pa_perf_symbol *pa_perf_symbol_at(const pa_perf_symbols *symbols, uint64_t address);

void pa_perf_symbols_free(pa_perf_symbols *symbols);

#endif
