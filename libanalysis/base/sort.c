#include "base/sort.h"

#include <string.h>

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

bool pa_sort_ids(uint32_t *ids, size_t count, pa_compare_fn *compare, const void *context) {
    size_t in_order = 1;
    while (in_order < count && compare(context, ids[in_order - 1], ids[in_order]) <= 0)
        in_order++;
    if (in_order >= count)
        return true;
    uint32_t *spare = malloc(count * sizeof *spare);
    if (!spare)
        return false;
    uint32_t *from = ids;
    uint32_t *to = spare;
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t start = 0; start < count; start += 2 * run) {
            size_t middle = least(start + run, count);
            size_t end = least(middle + run, count);
            for (size_t left = start, right = middle, out = start; out < end; out++) {
                bool take_left = right == end ||
                                 (left < middle && compare(context, from[left], from[right]) <= 0);
                to[out] = take_left ? from[left++] : from[right++];
            }
        }
        uint32_t *merged = to;
        to = from;
        from = merged;
    }
    if (from != ids)
        memcpy(ids, from, count * sizeof *ids);
    free(spare);
    return true;
}

uint32_t *pa_sorted_ids(size_t count, pa_compare_fn *compare, const void *context) {
    uint32_t *order = calloc(count + 1, sizeof *order);
    for (uint32_t id = 0; order && id < count; id++)
        order[id] = id;
    if (order && pa_sort_ids(order, count, compare, context))
        return order;
    free(order);
    return NULL;
}

bool pa_sort_first_ids(uint32_t *ids, size_t count, size_t wanted, pa_compare_fn *compare,
                       const void *context) {
    if (wanted == 0 || wanted > count / 4)
        return pa_sort_ids(ids, count, compare, context);
    /* Candidates gather behind the best so far, and are sorted in whenever they double them. */
    size_t held = wanted;
    if (!pa_sort_ids(ids, held, compare, context))
        return false;
    for (size_t i = wanted; i < count; i++) {
        uint32_t id = ids[i];
        if (compare(context, id, ids[wanted - 1]) >= 0)
            continue;
        ids[i] = ids[held];
        ids[held++] = id;
        if (held == 2 * wanted) {
            if (!pa_sort_ids(ids, held, compare, context))
                return false;
            held = wanted;
        }
    }
    return pa_sort_ids(ids, held, compare, context);
}

int pa_compare_falling(const void *values, uint32_t a, uint32_t b) {
    const double *value = values;
    return PA_COMPARE(value[b], value[a]);
}
