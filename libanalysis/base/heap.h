/* A priority queue of ids. A zeroed heap is empty; free it with pa_array_free. */
#ifndef PA_BASE_HEAP_H
#define PA_BASE_HEAP_H

#include "base/array.h"

typedef struct pa_heap_entry {
    double priority;
    uint32_t id;
} pa_heap_entry;

typedef PA_ARRAY(pa_heap_entry) pa_heap;

bool pa_heap_push(pa_heap *heap, double priority, uint32_t id);

/* Removes the entry of highest priority, and among equals the lowest id. Needs count > 0. */
pa_heap_entry pa_heap_pop(pa_heap *heap);

#endif
