#include "profplot/ticks.h"

#include <math.h>

#define MARKER_ROOM 6.0

void draw_ticks(const canvas *c, const pa_timeline *timeline, const axis *time, box row) {
    double middle = row.y + row.height / 2;
    double last_drawn = -INFINITY;
    const pa_timeline_tick *tick;
    for (size_t i = 0; (tick = pa_timeline_tick_at(timeline, i)); i++) {
        const pa_timeline_tick *next = pa_timeline_tick_at(timeline, i + 1);
        double x = x_of(time, row, tick->time);
        double free_until = next ? x_of(time, row, next->time) : row.x + row.width + MARKER_ROOM;
        lettering style = {.shade = c->colours->muted, .room = free_until - x - 2 * MARKER_ROOM};
        bool labelled = tick->label && style.room >= LEAST_LABEL_WIDTH;
        if (!labelled && x - last_drawn < MARKER_ROOM)
            continue;
        draw_marker(c, x, middle + 4, c->colours->muted);
        last_drawn = x;
        if (labelled)
            draw_text(c, tick->label, x + MARKER_ROOM, middle, style);
    }
}
