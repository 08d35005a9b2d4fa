#include "profplot/curve.h"

#include <math.h>

#define CLOSEST_STEPS 2.0 /* pixels between values */
#define MEAN_SPACING 3.0
#define BAND_OPACITY 0.42
#define BAR_OPACITY 0.2
#define DOT_RADIUS 1.8

void curve_reduce(curve *line, const canvas *c, const axis *across, double width) {
    line->column_count = (size_t)round(width * c->density);
    line->columns = tool_alloc(line->column_count, sizeof *line->columns);
    pa_timeline_reduce(line->owner->timeline, line->index, across->from, across->to, line->columns,
                       line->column_count);
    line->least = line->greatest = NAN;
    for (size_t i = 0; i < line->column_count; i++) {
        const pa_bucket *column = &line->columns[i];
        line->least = fmin(line->least, column->least);
        line->greatest = fmax(line->greatest, column->greatest);
        line->values += column->values;
    }
    line->dense = (double)line->values * CLOSEST_STEPS > width;
}

/* Columns from `first` up to, not including, `end`, without a gap. */
typedef struct stretch {
    size_t first, end;
} stretch;

static bool next_stretch(const curve *line, stretch *part) {
    size_t at = part->end;
    while (at < line->column_count && isnan(line->columns[at].first))
        at++;
    part->first = at;
    while (at < line->column_count && !isnan(line->columns[at].first))
        at++;
    part->end = at;
    return part->first < part->end;
}

static double x_at(const curve *line, box area, double column) {
    return area.x + area.width * column / (double)line->column_count;
}

static void add_tops(const canvas *c, const curve *line, stretch part, const axis *up, box area) {
    for (size_t i = part.first; i < part.end; i++) {
        double y = y_of(up, area, line->columns[i].greatest);
        cairo_line_to(c->cairo, x_at(line, area, (double)i), y);
        cairo_line_to(c->cairo, x_at(line, area, (double)i + 1), y);
    }
}

static bool has_band(const curve *line) {
    return line->dense && line->look != SWATCH_BOX;
}

static void draw_band(const canvas *c, const curve *line, const axis *up, box area) {
    for (stretch part = {0}; next_stretch(line, &part);) {
        cairo_new_sub_path(c->cairo);
        add_tops(c, line, part, up, area);
        for (size_t i = part.end; i-- > part.first;) {
            double y = y_of(up, area, line->columns[i].least);
            cairo_line_to(c->cairo, x_at(line, area, (double)i + 1), y);
            cairo_line_to(c->cairo, x_at(line, area, (double)i), y);
        }
        cairo_close_path(c->cairo);
    }
    use_colour(c, line->shade, line->look == SWATCH_LINE ? 0.9 : 0.6);
    cairo_fill(c->cairo);
}

/* As one layer, since many translucent bands would add up to hide the lines. */
void draw_bands(const canvas *c, const curve *lines, size_t count, const axis *up, box area) {
    size_t first = 0;
    while (first < count && !has_band(&lines[first]))
        first++;
    if (first == count)
        return;
    cairo_save(c->cairo);
    cairo_rectangle(c->cairo, area.x, area.y, area.width, area.height);
    cairo_clip(c->cairo);
    cairo_push_group(c->cairo);
    for (size_t i = first; i < count; i++)
        if (has_band(&lines[i]))
            draw_band(c, &lines[i], up, area);
    cairo_pop_group_to_source(c->cairo);
    cairo_paint_with_alpha(c->cairo, BAND_OPACITY);
    cairo_restore(c->cairo);
}

static void add_steps(const canvas *c, const curve *line, stretch part, const axis *up, box area) {
    double held = line->columns[part.first].first;
    cairo_move_to(c->cairo, x_at(line, area, (double)part.first), y_of(up, area, held));
    for (size_t i = part.first; i < part.end; i++) {
        pa_bucket column = line->columns[i];
        if (column.least == held && column.greatest == held)
            continue;
        bool rises = column.last >= held;
        const double turns[] = {held, rises ? column.least : column.greatest,
                                rises ? column.greatest : column.least, column.last};
        for (size_t j = 0; j < COUNT_OF(turns); j++)
            cairo_line_to(c->cairo, x_at(line, area, (double)i + 0.5), y_of(up, area, turns[j]));
        held = column.last;
    }
    cairo_line_to(c->cairo, x_at(line, area, (double)part.end), y_of(up, area, held));
}

static void add_means(const canvas *c, const curve *line, stretch part, const axis *up, box area) {
    size_t group = (size_t)ceil(MEAN_SPACING * c->density);
    for (size_t first = part.first; first < part.end; first += group) {
        size_t end = first + group < part.end ? first + group : part.end;
        double mean = 0;
        for (size_t i = first; i < end; i++)
            mean += line->columns[i].mean / (double)(end - first);
        double y = y_of(up, area, mean);
        if (first == part.first)
            cairo_move_to(c->cairo, x_at(line, area, (double)first), y);
        cairo_line_to(c->cairo, x_at(line, area, (double)(first + end) / 2), y);
        if (end == part.end)
            cairo_line_to(c->cairo, x_at(line, area, (double)end), y);
    }
}

void draw_curve_line(const canvas *c, const curve *line, const axis *up, box area) {
    for (stretch part = {0}; next_stretch(line, &part);) {
        (line->dense ? add_means : add_steps)(c, line, part, up, area);
        stroke_like(c, line->look, line->shade);
        if ((double)(part.end - part.first) > DOT_RADIUS * c->density)
            continue;
        cairo_arc(c->cairo, x_at(line, area, (double)(part.first + part.end) / 2),
                  y_of(up, area, line->columns[part.first].greatest), DOT_RADIUS, 0, 2 * M_PI);
        cairo_fill(c->cairo);
    }
}

colour bar_colour(const palette *colours, colour shade) {
    return blend(colours->paper, shade, 1.5 * BAR_OPACITY);
}

void draw_curve_bars(const canvas *c, const curve *line, const axis *up, box area) {
    double base = y_of(up, area, 0);
    for (stretch part = {0}; next_stretch(line, &part);) {
        cairo_move_to(c->cairo, x_at(line, area, (double)part.first), base);
        add_tops(c, line, part, up, area);
        cairo_line_to(c->cairo, x_at(line, area, (double)part.end), base);
        use_colour(c, line->shade, BAR_OPACITY);
        cairo_fill(c->cairo);
        add_tops(c, line, part, up, area);
        use_colour(c, line->shade, 0.45);
        stroke_path(c, 0.8, STROKE_SOLID);
    }
}

static void fill_heat_row(uint32_t *pixels, const palette *colours, const curve *lines,
                          size_t count) {
    for (size_t column = 0; column < lines->column_count; column++) {
        double greatest = NAN;
        for (size_t i = 0; i < count; i++)
            greatest = fmax(greatest, lines[i].columns[column].greatest);
        pixels[column] = isnan(greatest) ? colours->paper : ramp_colour(colours, greatest / 100);
    }
}

/* The image has a pixel for each of the picture's, so that no viewer needs to blur it. */
void draw_heat_map(const canvas *c, const curve *lines, size_t count, box area) {
    size_t rows = (size_t)round(area.height * c->density);
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)lines->column_count, (int)rows);
    unsigned char *data = tool_check_memory(cairo_image_surface_get_data(image));
    size_t stride = (size_t)cairo_image_surface_get_stride(image);
    for (size_t row = 0; row < rows; row++) {
        size_t first = row * count / rows;
        size_t end = (row + 1) * count / rows;
        fill_heat_row((uint32_t *)(data + row * stride), c->colours, lines + first,
                      end > first ? end - first : 1);
    }
    cairo_surface_mark_dirty(image);
    cairo_save(c->cairo);
    cairo_translate(c->cairo, area.x, area.y);
    cairo_scale(c->cairo, 1 / c->density, 1 / c->density);
    cairo_set_source_surface(c->cairo, image, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(c->cairo), CAIRO_FILTER_NEAREST);
    cairo_rectangle(c->cairo, 0, 0, (double)lines->column_count, (double)rows);
    cairo_fill(c->cairo);
    cairo_restore(c->cairo);
    cairo_surface_destroy(image);
}
