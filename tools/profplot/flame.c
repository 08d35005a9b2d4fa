/* The call tree as nested boxes: a flame graph grows up from its roots, an icicle graph down. */
#include <math.h>
#include <stdlib.h>

#include "profplot/axis.h"
#include "profplot/legend.h"
#include "profplot/plot.h"

enum {
    MOST_ROWS = 5000
};

#define LEVEL_HEIGHT 18.0
#define TALLEST_LEVEL 28.0
#define LOWEST_LEVEL 4.0
#define TALLEST_GRAPH 1400.0
#define NARROWEST_BOX 0.5

typedef struct frame {
    double start, cost; /* the cost is 0 for a row that cannot be drawn */
} frame;

typedef struct graph {
    const pa_table *table;
    size_t cost_column;
    frame *frames; /* by row */
    double total;
    uint32_t levels;
    bool has_negative;
} graph;

/* Where the next box of a level goes, and where its parent ends. */
typedef struct opening {
    double next, end;
} opening;

static void place_frames(graph *g, size_t count) {
    opening *open = tool_alloc(count + 1, sizeof *open);
    open[0].end = INFINITY;
    for (size_t row = 0; row < count; row++) {
        uint32_t depth = pa_table_row(g->table, row)->depth;
        double cost = pa_table_number(g->table, row, g->cost_column);
        g->has_negative |= cost < 0;
        frame placed = {open[depth].next,
                        fmin(fmax(cost, 0), fmax(open[depth].end - open[depth].next, 0))};
        g->frames[row] = placed;
        open[depth].next += placed.cost;
        open[depth + 1] = (opening){placed.start, placed.start + placed.cost};
    }
    g->total = open[0].next;
    free(open);
}

static void survey(graph *g, double width, legend *key, const palette *colours) {
    for (size_t row = 0; row < pa_table_describe(g->table)->row_count; row++) {
        const pa_row *about = pa_table_row(g->table, row);
        if (g->frames[row].cost / g->total * width < NARROWEST_BOX)
            continue;
        if (about->depth >= g->levels)
            g->levels = about->depth + 1;
        if (about->kind == PA_ROW_REST)
            legend_add(key, SWATCH_BOX, colours->tints[TINT_OF_REST], "the rest");
        if (pa_table_is_estimate(g->table, row, g->cost_column))
            legend_add(key, SWATCH_HATCHED, colours->tints[0], "estimated");
    }
}

/* Code of one file has one tint, in shades that part neighbours. */
static colour shade_of(const palette *colours, const pa_function *function) {
    if (!function)
        return colours->tints[TINT_OF_REST];
    const char *home = function->file     ? function->file
                       : function->object ? function->object
                                          : function->name;
    return blend(colours->tints[tint_of_name(home)], 0xffffff, 0.04 * tint_of_name(function->name));
}

static void draw_frame(const canvas *c, const graph *g, size_t row, box area) {
    const pa_function *function =
        pa_table_function(g->table, row, pa_table_find_column(g->table, "function"));
    fill_box(c, area, shade_of(c->colours, function));
    if (pa_table_is_estimate(g->table, row, g->cost_column))
        hatch_box(c, area, 0xffffff);
    text name = {0};
    text_add(&name, pa_table_row(g->table, row)->indirect ? "… " : "");
    add_row_name(&name, g->table, row);
    label_box(c, text_of(&name), area);
    text_free(&name);
}

static void draw_frames(const canvas *c, const graph *g, const axis *across, box area,
                        bool upward) {
    double step = fmin(area.height / g->levels, TALLEST_LEVEL);
    for (size_t row = 0; row < pa_table_describe(g->table)->row_count; row++) {
        uint32_t depth = pa_table_row(g->table, row)->depth;
        double left = x_of(across, area, g->frames[row].start);
        double width = x_of(across, area, g->frames[row].start + g->frames[row].cost) - left;
        if (depth >= g->levels || width < NARROWEST_BOX)
            continue;
        double top = upward ? area.y + area.height - (depth + 1) * step : area.y + depth * step;
        draw_frame(c, g, row,
                   (box){left, snap(c, top), width - fmin(1, width / 4),
                         snap(c, top + step - 1) - snap(c, top)});
    }
}

static void fit_levels(page *sheet, graph *g, double room) {
    if (room < LOWEST_LEVEL)
        fail_for_room(sheet);
    if (g->levels * LOWEST_LEVEL <= room)
        return;
    uint32_t fitting = (uint32_t)(room / LOWEST_LEVEL);
    page_omit(sheet, "Only the first %u of %u levels are shown.", fitting, g->levels);
    g->levels = fitting;
}

static void plot_tree(plot *job, bool upward) {
    page *sheet = &job->sheet;
    const canvas *c = &sheet->canvas;
    if (!job->view.top)
        job->view.top = MOST_ROWS;
    const pa_table_info *info = run_view(job, "tree");
    graph g = {.table = job->table,
               .cost_column = pa_table_find_column(job->table, "cumulative"),
               .frames = tool_alloc(info->row_count, sizeof *g.frames),
               .levels = 1};
    place_frames(&g, info->row_count);
    if (!(g.total > 0))
        fail_on_run(job->runs, "there is nothing to plot: no call has a cost above zero");
    if (g.has_negative)
        page_omit(sheet, "Negative costs cannot be shown, and boxes are cut to fit their callers.");

    legend key = {0};
    double width = sheet->width - 2 * PAGE_MARGIN;
    survey(&g, width, &key, c->colours);
    double heading = legend_height(c, &key, width);
    double around = heading + X_AXIS_HEIGHT;
    double room = page_room(sheet, TALLEST_GRAPH + around) - around;
    fit_levels(sheet, &g, room);

    box area = page_begin(sheet, around + fmin(room, g.levels * LEVEL_HEIGHT));
    draw_legend(c, &key, area.x, area.y, area.width);
    area.y += heading;
    area.height -= around;
    axis across = axis_over(0, g.total, info->metric->unit);
    draw_frames(c, &g, &across, area, upward);
    text caption = {0};
    text_printf(&caption, "%s %s, costliest first", info->inverted ? "self" : "cumulative",
                info->metric->name);
    draw_x_axis(c, &across, area, text_of(&caption));
    text_free(&caption);
    legend_free(&key);
    free(g.frames);
}

void plot_flame(plot *job) {
    plot_tree(job, true);
}

void plot_icicle(plot *job) {
    plot_tree(job, false);
}
