#include "perf/code/symbols.h"

bool pa_perf_add_symbol(pa_perf_symbols *symbols, pa_perf_symbol symbol, pa_perf_range range) {
    range.id = (uint32_t)symbols->list.count;
    return pa_array_push(&symbols->list, symbol) && pa_array_push(&symbols->ranges, range);
}

bool pa_perf_add_listed_symbol(pa_perf_symbols *symbols, pa_slice name, pa_perf_range range) {
    pa_perf_symbol symbol = {.name = pa_arena_text(&symbols->names, name.at, name.length)};
    return symbol.name && pa_perf_add_symbol(symbols, symbol, range);
}

/* Among aliases this makes the choice that perf does, so that the two reports read alike. */
static bool is_better(const pa_perf_symbols *symbols, const pa_perf_range *a,
                      const pa_perf_range *b) {
    const pa_perf_symbol *first = &symbols->list.items[a->id];
    const pa_perf_symbol *second = &symbols->list.items[b->id];
    if (first->rank == 0)
        return a->id > b->id;
    if (a->open_ended != b->open_ended)
        return b->open_ended;
    if (a->start != b->start)
        return a->start > b->start;
    if (first->rank != second->rank)
        return first->rank > second->rank;
    if (strspn(first->name, "_") != strspn(second->name, "_"))
        return strspn(first->name, "_") < strspn(second->name, "_");
    return strlen(first->name) >= strlen(second->name);
}

const pa_perf_symbol *pa_perf_symbol_at(const pa_perf_symbols *symbols, uint64_t address) {
    const pa_perf_range *best = pa_perf_ranges_first(&symbols->ranges, address);
    if (!best)
        return NULL;
    for (const pa_perf_range *range = best;
         (range = pa_perf_ranges_next(&symbols->ranges, range, address));)
        if (is_better(symbols, range, best))
            best = range;
    return symbols->list.items[best->id].name ? &symbols->list.items[best->id] : NULL;
}

void pa_perf_symbols_free(pa_perf_symbols *symbols) {
    pa_array_free(&symbols->list);
    pa_array_free(&symbols->ranges);
    pa_arena_free(&symbols->names);
}
