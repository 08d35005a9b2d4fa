#include "compare/align.h"

#include <math.h>

#include "base/number.h"
#include "base/sort.h"

/* Beyond this the table of scores is too large, and only equal lines pair. */
#define MOST_CELLS ((size_t)1 << 24)

static int64_t shift_of(const pa_spot *from, const pa_spot *to) {
    return (int64_t)to->line - from->line;
}

static bool same_source(const pa_spot *a, const pa_spot *b) {
    return a->source && a->source == b->source;
}

static float likeness(pa_spots olds, size_t i, pa_spots news, size_t j) {
    const pa_spot *a = &olds.items[i];
    const pa_spot *b = &news.items[j];
    int64_t shift = shift_of(a, b);
    bool moves_with_neighbour =
        (i && j && shift_of(a - 1, b - 1) == shift) ||
        (i + 1 < olds.count && j + 1 < news.count && shift_of(a + 1, b + 1) == shift);
    double costs =
        pa_ratio(fmin(fabs(a->cost), fabs(b->cost)), fmax(fabs(a->cost), fabs(b->cost)), 0);
    return (float)(0.1 + 4 * same_source(a, b) + 2 * costs + (a->calls == b->calls) + (shift == 0) +
                   moves_with_neighbour);
}

static int compare_spots(const pa_spot *a, const pa_spot *b) {
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return PA_COMPARE(a->column, b->column);
}

/* Gives how many paired. */
static size_t pair_equal(pa_spots olds, pa_spots news) {
    size_t paired = 0;
    for (size_t i = 0, j = 0; j < news.count; j++) {
        while (i < olds.count && compare_spots(&olds.items[i], &news.items[j]) < 0)
            i++;
        bool equal = i < olds.count && compare_spots(&olds.items[i], &news.items[j]) == 0;
        news.items[j].partner = equal ? (uint32_t)i : PA_NONE;
        paired += equal;
    }
    return paired;
}

/* Between two lines that moved alike, a line that moved otherwise is another line. */
static void part_strays(pa_spots olds, pa_spots news) {
    const pa_spot *before = NULL;
    pa_spot *middle = NULL;
    for (pa_spot *after = news.items; after < news.items + news.count; after++) {
        if (after->partner == PA_NONE)
            continue;
        int64_t shift = shift_of(&olds.items[after->partner], after);
        if (before && shift_of(&olds.items[before->partner], before) == shift &&
            shift_of(&olds.items[middle->partner], middle) != shift &&
            !same_source(&olds.items[middle->partner], middle))
            middle->partner = PA_NONE;
        else
            before = middle;
        middle = after;
    }
}

bool pa_align_spots(pa_spots olds, pa_spots news) {
    size_t paired = pair_equal(olds, news);
    size_t width = news.count + 1;
    if ((paired == olds.count && paired == news.count) || olds.count + 1 > MOST_CELLS / width)
        return true;
    float *best = calloc((olds.count + 1) * width, sizeof *best);
    if (!best)
        return false;
    for (size_t i = olds.count; i-- > 0;) {
        for (size_t j = news.count; j-- > 0;) {
            float *cell = &best[i * width + j];
            *cell =
                fmaxf(fmaxf(cell[1], cell[width]), cell[width + 1] + likeness(olds, i, news, j));
        }
    }
    for (size_t i = 0, j = 0; j < news.count;) {
        const float *cell = &best[i * width + j];
        if (i == olds.count || *cell == cell[1])
            news.items[j++].partner = PA_NONE;
        else if (*cell == cell[width])
            i++;
        else
            news.items[j++].partner = (uint32_t)i++;
    }
    free(best);
    part_strays(olds, news);
    return true;
}
