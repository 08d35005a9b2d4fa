#include "profplot/slivers.h"

#include <math.h>
#include <stdlib.h>

#define BIN_WIDTH 6.0
#define LEAST_WEIGHT 1e-12 /* lets a span without duration show */
#define LEAST_FILL 0.2

typedef struct sliver_bin {
    double from, to; /* the pixels that its spans reach */
    double total, by_tint[TINT_COUNT + 1];
} sliver_bin;

slivers slivers_new(size_t rows, double left, double width) {
    size_t bins_per_row = (size_t)(width / BIN_WIDTH) + 2;
    return (slivers){tool_alloc(rows * bins_per_row, sizeof(sliver_bin)), bins_per_row, left};
}

void slivers_free(slivers *all) {
    free(all->bins);
}

static void add_to_bin(sliver_bin *bin, double from, double to, uint8_t tint) {
    if (bin->total == 0 || from < bin->from)
        bin->from = from;
    if (to > bin->to)
        bin->to = to;
    bin->by_tint[tint] += to - from + LEAST_WEIGHT;
    bin->total += to - from + LEAST_WEIGHT;
}

void slivers_add(slivers *all, size_t row, double from_x, double to_x, uint8_t tint) {
    size_t index = (size_t)((from_x - all->left) / BIN_WIDTH);
    sliver_bin *bin = &all->bins[row * all->bins_per_row + index];
    double edge = all->left + (double)(index + 1) * BIN_WIDTH;
    add_to_bin(bin, from_x, fmin(to_x, edge), tint);
    if (to_x > edge)
        add_to_bin(bin + 1, edge, to_x, tint);
}

static void draw_bin(const canvas *c, const sliver_bin *bin, double y, double height) {
    double reach = bin->to - bin->from;
    bool looks_single = reach * c->density <= 1;
    double fill = looks_single ? 1 : fmin(fmax(bin->total / reach, LEAST_FILL), 1);
    double left = snap(c, bin->from);
    double width = fmax(snap(c, bin->to) - left, 1 / c->density);
    double bottom = y + height;
    for (size_t tint = 0; tint <= TINT_COUNT; tint++) {
        if (bin->by_tint[tint] == 0)
            continue;
        double top = bottom - height * fill * bin->by_tint[tint] / bin->total;
        fill_box(c, (box){left, top, width, bottom - top}, c->colours->tints[tint]);
        bottom = top;
    }
}

void draw_slivers(const canvas *c, const slivers *all, size_t row, double y, double height) {
    for (size_t i = 0; i < all->bins_per_row; i++) {
        const sliver_bin *bin = &all->bins[row * all->bins_per_row + i];
        if (bin->total > 0)
            draw_bin(c, bin, y, height);
    }
}
