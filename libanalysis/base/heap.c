#include "base/heap.h"

static bool precedes(pa_heap_entry a, pa_heap_entry b) {
    return a.priority > b.priority || (a.priority == b.priority && a.id < b.id);
}

bool pa_heap_push(pa_heap *heap, double priority, uint32_t id) {
    if (!pa_array_reserve(heap, 1))
        return false;
    pa_heap_entry entry = {priority, id};
    size_t hole = heap->count++;
    for (; hole > 0 && precedes(entry, heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->items[hole] = heap->items[(hole - 1) / 2];
    heap->items[hole] = entry;
    return true;
}

pa_heap_entry pa_heap_pop(pa_heap *heap) {
    pa_heap_entry first = heap->items[0];
    pa_heap_entry moved = heap->items[--heap->count];
    size_t hole = 0;
    for (size_t child = 1; child < heap->count; hole = child, child = 2 * child + 1) {
        if (child + 1 < heap->count && precedes(heap->items[child + 1], heap->items[child]))
            child++;
        if (!precedes(heap->items[child], moved))
            break;
        heap->items[hole] = heap->items[child];
    }
    heap->items[hole] = moved;
    return first;
}
