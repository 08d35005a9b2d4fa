#include "profplot/tints.h"

#include <stdlib.h>
#include <string.h>

size_t stem_length(const char *name) {
    const char *mark = strrchr(name, '#');
    bool numbered = mark && mark > name && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")];
    return numbered ? (size_t)(mark - name) : strlen(name);
}

static int compare_stems(const char *a, const char *b) {
    size_t left = stem_length(a);
    size_t right = stem_length(b);
    int order = memcmp(a, b, left < right ? left : right);
    return order ? order : (left > right) - (left < right);
}

static int by_name(const void *a, const void *b) {
    return compare_stems(((const weighed_name *)a)->name, ((const weighed_name *)b)->name);
}

static int by_falling_weight(const void *a, const void *b) {
    double left = ((const weighed_name *)a)->weight;
    double right = ((const weighed_name *)b)->weight;
    return left != right ? (left < right) - (left > right) : by_name(a, b);
}

size_t rank_names(weighed_name *list, size_t count) {
    size_t named = 0;
    for (size_t i = 0; i < count; i++)
        if (list[i].name)
            list[named++] = list[i];
    qsort(list, named, sizeof *list, by_name);
    size_t distinct = 0;
    for (size_t i = 0; i < named; i++) {
        if (distinct && by_name(&list[distinct - 1], &list[i]) == 0)
            list[distinct - 1].weight += list[i].weight;
        else
            list[distinct++] = list[i];
    }
    qsort(list, distinct, sizeof *list, by_falling_weight);
    return distinct;
}

uint8_t tint_from_book(tint_book *book, const char *name) {
    for (size_t i = 0; i < book->count; i++)
        if (compare_stems(book->names[i], name) == 0)
            return (uint8_t)i;
    if (book->count == TINT_COUNT)
        return TINT_COUNT;
    book->names[book->count] = name;
    return (uint8_t)book->count++;
}

uint8_t tint_by_chance(const char *name) {
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (const char *end = name + stem_length(name); name < end; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return (uint8_t)((hash >> 16) % TINT_COUNT);
}
