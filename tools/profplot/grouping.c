#include "profplot/grouping.h"

#include <string.h>

enum {
    CORES_FOR_HEAT_MAP = 16,
    MOST_NAMED_LEFT_OUT = 4,
    LONGEST_NAME_LEFT_OUT = 30
};

/* Whether the names agree up to their last dots; names without one are not related. */
static bool are_related(const char *a, const char *b) {
    const char *dot = strrchr(a, '.');
    return strcmp(a, b) == 0 || (dot && strrchr(b, '.') && strrchr(b, '.') - b == dot - a &&
                                 strncmp(a, b, (size_t)(dot - a)) == 0);
}

static bool holds_name(const panel *part, const curve *line) {
    for (size_t i = 0; i < part->count; i++)
        if (part->curves[i].owner == line->owner &&
            strcmp(part->curves[i].series->name, line->series->name) == 0)
            return true;
    return false;
}

/* Sizes and counts can be of anything, and differ by orders of magnitude. */
static bool unit_is_enough(const char *unit) {
    return unit && strcmp(unit, "bytes") != 0 && strcmp(unit, "count") != 0;
}

static bool belongs(const panel *part, const curve *line, monitor home, bool compared) {
    const pa_timeline_series *ours = part->curves->series;
    const pa_timeline_series *theirs = line->series;
    if (part->home != home || ours->has_times != theirs->has_times)
        return false;
    bool same_unit = same_text(ours->unit, theirs->unit);
    if (compared)
        return same_unit && same_text(ours->name, theirs->name) && !holds_name(part, line);
    if (line->means->shade == NEXT_HUE && line->look == SWATCH_LINE && part->count == HUE_COUNT)
        return false;
    if (home == MONITOR_OTHER)
        return same_unit && (unit_is_enough(ours->unit) || are_related(ours->name, theirs->name));
    bool apart = ours->track && theirs->track && ours->track->origin != theirs->track->origin;
    return !apart && !holds_name(part, line) &&
           (home != MONITOR_GPU || part->curves->number == line->number);
}

static void leave_out(panels *all, const char *name) {
    if (all->left_out++ >= MOST_NAMED_LEFT_OUT) {
        text_add(&all->left_out_names, all->left_out == MOST_NAMED_LEFT_OUT + 1 ? ", …" : "");
        return;
    }
    text printable = {0};
    text_add_printable(&printable, name);
    text_add(&all->left_out_names, all->left_out > 1 ? ", " : "");
    text_add_fitted(&all->left_out_names, text_of(&printable), LONGEST_NAME_LEFT_OUT, ELIDE_END);
    text_free(&printable);
}

/* One machine's series come together, so the latest panel that fits is its own. */
static void place(panels *all, curve line, monitor home, bool compared) {
    panel *part = NULL;
    for (size_t i = 0; i < all->count; i++)
        if (belongs(&all->items[i], &line, home, compared) && !(compared && part))
            part = &all->items[i];
    if (!part && all->count == MOST_PANELS) {
        leave_out(all, line.series->name);
        return;
    }
    if (!part) {
        part = &all->items[all->count++];
        *part = (panel){.home = home};
    }
    part->curves = tool_resize(part->curves, part->count + 1, sizeof *part->curves);
    part->curves[part->count++] = line;
}

static bool next_curve(const run *owner, size_t *index, curve *line) {
    const pa_timeline_series *series = pa_timeline_series_at(owner->timeline, *index);
    if (!series)
        return false;
    *line = (curve){.owner = owner, .index = (*index)++, .series = series};
    line->means = meaning_of(series, &line->number);
    line->look = line->means->look;
    return true;
}

static bool has_many_cores(const run *owner) {
    size_t count = 0;
    unsigned highest = 0;
    curve line;
    for (size_t index = 0; next_curve(owner, &index, &line);)
        if (line.means->home == MONITOR_CORES) {
            count++;
            highest = line.number > highest ? line.number : highest;
        }
    return count >= CORES_FOR_HEAT_MAP && highest + 1 >= CORES_FOR_HEAT_MAP;
}

static bool never_changes(const curve *line) {
    const pa_timeline_info *info = pa_timeline_describe(line->owner->timeline);
    bool timed = line->series->has_times;
    pa_bucket whole;
    pa_timeline_reduce(line->owner->timeline, line->index, timed ? info->from : 0,
                       timed ? info->to : (double)line->series->point_count, &whole, 1);
    return !(whole.least < whole.greatest);
}

static bool has_turn(const curve *line, monitor home, monitor turn) {
    if (home != MONITOR_OTHER || turn < MONITOR_OTHER ||
        pa_timeline_describe(line->owner->timeline)->series_count <= MOST_PANELS)
        return home == turn;
    return never_changes(line) == (turn == MONITOR_UNCHANGING);
}

/* Which core a run had is chance, so a comparison has none unless it asks for them. */
static void place_monitor(panels *all, const plot *job, const run *owner, monitor turn,
                          bool with_times) {
    bool compared = job->run_count > 1;
    monitor of_cores = compared                ? MONITOR_OTHER
                       : has_many_cores(owner) ? MONITOR_CORES
                                               : MONITOR_MACHINE;
    curve line;
    for (size_t index = 0; next_curve(owner, &index, &line);) {
        bool is_core = line.means->home == MONITOR_CORES;
        monitor home = is_core ? of_cores : line.means->home;
        if (line.series->has_times != with_times || (is_core && compared && !job->series_pattern) ||
            !has_turn(&line, home, turn))
            continue;
        if (compared)
            line.look = SWATCH_LINE;
        place(all, line, compared ? MONITOR_OTHER : home, compared);
    }
}

void group_series(panels *all, const plot *job) {
    *all = (panels){0};
    for (int untimed = 0; untimed < 2; untimed++)
        for (int home = 0; home < MONITOR_COUNT; home++)
            for (size_t i = 0; i < job->run_count; i++)
                place_monitor(all, job, &job->runs[i], (monitor)home, !untimed);
}

void drop_last_panel(panels *all) {
    panel *last = &all->items[--all->count];
    for (size_t i = 0; i < last->count; i++)
        leave_out(all, last->curves[i].series->name);
    panel_free(last);
}

void panels_free(panels *all) {
    for (size_t i = 0; i < all->count; i++)
        panel_free(&all->items[i]);
    text_free(&all->left_out_names);
}
