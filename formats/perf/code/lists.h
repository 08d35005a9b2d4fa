/* Symbols that come as text: the kernel's, and the maps that JIT compilers write. */
#ifndef PA_PERF_LISTS_H
#define PA_PERF_LISTS_H

#include "base/buffer.h"
#include "perf/code/symbols.h"

/* A symbol whose address the recording holds. It shows where the kernel lay in that boot. */
typedef struct pa_perf_anchor {
    const char *name; /* NULL where there is none */
    uint64_t address;
    uint64_t end; /* of the kernel's mapping */
} pa_perf_anchor;

/* A kernel has over 100,000 of these, and they never nest, so they have a small form of their own.
 */
typedef struct pa_perf_kernel_symbol {
    uint64_t start;
    uint32_t name; /* its place in the names; that of an empty one for what is not code */
} pa_perf_kernel_symbol;

typedef struct pa_perf_kallsyms {
    PA_ARRAY(pa_perf_kernel_symbol) symbols; /* by start; empty where the addresses were hidden */
    pa_buffer names;
    bool anchored;   /* the list has the anchor */
    bool ends_alike; /* as the recorded mapping, which a kernel of another size would not */
    uint64_t shift;  /* to add to a recorded address, modulo 2^64 */
} pa_perf_kallsyms;

/* Both take over the descriptor, and read nothing for -1. */
bool pa_perf_read_kallsyms(int descriptor, pa_perf_anchor anchor, pa_perf_kallsyms *kallsyms);
bool pa_perf_read_jit_map(int descriptor, pa_perf_symbols *symbols);

/* NULL where there is no code. */
const char *pa_perf_kernel_name_at(const pa_perf_kallsyms *kallsyms, uint64_t address);
void pa_perf_kallsyms_free(pa_perf_kallsyms *kallsyms);

#endif
