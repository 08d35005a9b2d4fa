#include "profplot/panel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define HEADROOM 1.05
/* A peak at the height of the other axis' limit would seem to run against it. */
#define HEADROOM_UNDER_LIMIT 1.3
#define TALLEST_HEAT_MAP 256.0
#define CORE_HEIGHT 2.0
#define LABEL_ROOM (AXIS_GUTTER - PAGE_MARGIN / 2)

/* A limit more than this many times the peak would flatten the curve, so only the legend has it. */
#define FURTHEST_LIMIT 5.0

static bool is_bars(const curve *line) {
    return line->look == SWATCH_BOX;
}

bool panel_has_right_axis(const panel *part) {
    for (size_t i = 1; i < part->count; i++)
        if (is_bars(&part->curves[i]) != is_bars(part->curves))
            return true;
    return false;
}

static const axis *axis_of(const panel *part, const curve *line) {
    return is_bars(line) && panel_has_right_axis(part) ? &part->right : &part->left;
}

static bool is_percent(const curve *line) {
    return line->series->unit && strcmp(line->series->unit, "percent") == 0;
}

/* That a share cannot pass 100% needs no mark, but a quota of one core does. */
static bool has_limit(const curve *line) {
    double capacity = line->series->capacity;
    monitor home = line->means->home;
    bool counts_cores =
        (home == MONITOR_PROCESS || home == MONITOR_CGROUP) && line->means->remark != NULL;
    return isfinite(capacity) && capacity > 0 &&
           (counts_cores || !is_percent(line) || capacity != 100);
}

static bool limit_is_near(const curve *line) {
    bool is_whole_device = line->means->home == MONITOR_MACHINE || line->means->home == MONITOR_GPU;
    return has_limit(line) &&
           (is_whole_device || line->series->capacity <= FURTHEST_LIMIT * line->greatest);
}

static axis fit_axis(const panel *part, const axis *side) {
    double least = 0;
    double peak = 0;
    double ceiling = 0;
    bool other_has_limit = false;
    const char *unit = NULL;
    for (const curve *line = part->curves; line < part->curves + part->count; line++) {
        if (axis_of(part, line) != side) {
            other_has_limit |= limit_is_near(line);
            continue;
        }
        unit = line->series->unit;
        least = fmin(least, line->least);
        peak = fmax(peak, line->greatest);
        ceiling = fmax(ceiling, is_percent(line) ? 100 : 0);
        ceiling = fmax(ceiling, limit_is_near(line) ? line->series->capacity : 0);
    }
    bool has_own_top = peak <= ceiling * HEADROOM;
    double headroom = other_has_limit && !has_own_top ? HEADROOM_UNDER_LIMIT : HEADROOM;
    return axis_over(least * HEADROOM, fmax(peak, ceiling) * headroom, unit);
}

/* Of the curves on one axis that have the same limit, the first stands for all. */
static bool stands_for_limit(const panel *part, const curve *line) {
    for (const curve *other = part->curves; other < line; other++)
        if (other->series->capacity == line->series->capacity && has_limit(other) &&
            axis_of(part, other) == axis_of(part, line))
            return false;
    return has_limit(line);
}

static bool shows_limit(const panel *part, const curve *line) {
    return line->series->capacity <= axis_of(part, line)->to;
}

void panel_scale(panel *part, const palette *colours) {
    part->left = fit_axis(part, &part->left);
    part->right = fit_axis(part, &part->right);
    text label = {0};
    for (size_t i = 0; part->home != MONITOR_CORES && i < part->count; i++) {
        const curve *line = &part->curves[i];
        if (!stands_for_limit(part, line))
            continue;
        text_clear(&label);
        if (panel_has_right_axis(part) && line->means->label)
            text_printf(&label, "%s ", line->means->label);
        text_add(&label, "limit ");
        add_quantity(&label, line->series->capacity, line->series->unit);
        text_add(&label, shows_limit(part, line) ? "" : ", off the scale");
        legend_add(&part->key, SWATCH_DOTTED,
                   shows_limit(part, line) ? line->shade : blend(line->shade, colours->paper, 0.5),
                   text_of(&label));
    }
    text_free(&label);
}

double panel_height(const panel *part) {
    double usual = monitor_looks[part->home].height;
    return part->home == MONITOR_CORES
               ? fmin(fmax(usual, CORE_HEIGHT * (double)part->count), TALLEST_HEAT_MAP)
               : usual;
}

static void draw_cores(const canvas *c, const panel *part, box area) {
    draw_heat_map(c, part->curves, part->count, area);
    double row_height = area.height / (double)part->count;
    size_t every = 1;
    while ((double)every * row_height < LINE_HEIGHT)
        every *= 2;
    lettering style = {.shade = c->colours->muted, .side = ANCHOR_RIGHT, .room = LABEL_ROOM};
    for (size_t i = 0; i < part->count; i += every)
        draw_text(c, part->curves[i].series->name, area.x - 6,
                  area.y + ((double)i + 0.5) * row_height, style);
}

/* Two limits often lie on one line, so the dots of each fall between those of the other. */
static void draw_limit(const canvas *c, const panel *part, const curve *line, box area) {
    double y = y_of(axis_of(part, line), area, line->series->capacity);
    cairo_move_to(c->cairo, area.x + (axis_of(part, line) == &part->right ? 3 : 0), y);
    cairo_line_to(c->cairo, area.x + area.width, y);
    stroke_like(c, SWATCH_DOTTED, line->shade);
}

static void draw_curves(const canvas *c, const panel *part, box area) {
    static const swatch back_to_front[] = {SWATCH_THIN, SWATCH_LINE, SWATCH_DASHED};
    const curve *end = part->curves + part->count;
    for (const curve *line = part->curves; line < end; line++)
        if (is_bars(line))
            draw_curve_bars(c, line, axis_of(part, line), area);
    draw_bands(c, part->curves, part->count, &part->left, area);
    for (const curve *line = part->curves; line < end; line++)
        if (stands_for_limit(part, line) && shows_limit(part, line))
            draw_limit(c, part, line, area);
    for (size_t layer = 0; layer < COUNT_OF(back_to_front); layer++)
        for (const curve *line = part->curves; line < end; line++)
            if (line->look == back_to_front[layer])
                draw_curve_line(c, line, &part->left, area);
}

void draw_panel(const canvas *c, const panel *part, box area) {
    if (part->home == MONITOR_CORES) {
        draw_cores(c, part, area);
        return;
    }
    lettering style = {.shade = c->colours->muted, .side = ANCHOR_RIGHT, .room = LABEL_ROOM};
    draw_y_axis(c, &part->left, area, style, true);
    if (panel_has_right_axis(part)) {
        style.shade = c->colours->hues[HUE_BLUE];
        style.side = ANCHOR_LEFT;
        draw_y_axis(c, &part->right, area, style, false);
    }
    use_colour(c, c->colours->frame, 1);
    draw_rule(c, area.x, area.y + area.height, area.x + area.width, area.y + area.height);
    draw_curves(c, part, area);
}

void panel_free(panel *part) {
    for (size_t i = 0; i < part->count; i++)
        free(part->curves[i].columns);
    free(part->curves);
    legend_free(&part->key);
}
