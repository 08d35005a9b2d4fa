#include "profplot/captions.h"

#include <string.h>

enum {
    MOST_CORES_NAMED = 4
};

static bool is_core(const curve *line) {
    return line->means->home == MONITOR_CORES;
}

static bool has_namesake(const curve *line) {
    const pa_timeline_series *other;
    for (size_t i = 0; (other = pa_timeline_series_at(line->owner->timeline, i)); i++)
        if (other != line->series && strcmp(other->name, line->series->name) == 0)
            return true;
    return false;
}

static void add_remark(legend *key, const char *remark) {
    if (remark && *remark && !strstr(text_of(&key->remark), remark))
        text_printf(&key->remark, "%s%s", key->remark.length ? " · " : "", remark);
}

static void add_source(text *built, const curve *line) {
    if (line->series->track && has_namesake(line))
        add_track_name(built, line->owner, line->series->track);
}

static bool has_one_name(const panel *part) {
    for (size_t i = 1; i < part->count; i++)
        if (strcmp(part->curves[i].series->name, part->curves->series->name) != 0)
            return false;
    return true;
}

/* How much of the first name all the curves share, up to a dot. */
static size_t shared_prefix(const panel *part) {
    const char *name = part->curves->series->name;
    const char *dot = strrchr(name, '.');
    size_t length = dot ? (size_t)(dot - name) : 0;
    for (size_t i = 1; length && i < part->count; i++)
        if (strncmp(part->curves[i].series->name, name, length + 1) != 0)
            return 0;
    return length;
}

static void title_others(panel *part) {
    const pa_timeline_series *first = part->curves->series;
    text *title = &part->key.title;
    if (has_one_name(part)) {
        text_add(title, first->name);
    } else if (shared_prefix(part) || !first->unit) {
        text_add_bytes(title, first->name, shared_prefix(part));
    } else {
        text_printf(title, "Series in %s", first->unit);
        return;
    }
    if (first->unit && !ticks_show_unit(first->unit))
        add_remark(&part->key, first->unit);
}

static void title_monitor(panel *part) {
    const curve *first = part->curves;
    text_add(&part->key.title, monitor_looks[part->home].title);
    if (part->home == MONITOR_GPU) {
        text_printf(&part->key.title, " %u", first->number);
        add_remark(&part->key, first->series->track ? first->series->track->process_name : NULL);
    }
}

/* The title has what the names share. */
static void add_other_label(text *label, const panel *part, const curve *line) {
    size_t shared = shared_prefix(part);
    if (!has_one_name(part))
        text_add(label, line->series->name + (shared ? shared + 1 : 0));
    if (part->count > 1 && line->series->track && has_namesake(line)) {
        text_add(label, label->length ? ", " : "");
        add_source(label, line);
    } else if (part->count > 1 && label->length == 0) {
        text_add(label, line->series->name);
    }
}

static void add_label(text *label, const panel *part, const curve *line, size_t cores) {
    if (part->home == MONITOR_OTHER)
        add_other_label(label, part, line);
    else if (is_core(line) && cores > MOST_CORES_NAMED)
        text_printf(label, "each of %zu cores", cores);
    else if (part->home == MONITOR_POWER)
        text_printf(label, "GPU %u", line->number);
    else
        text_add(label, line->means->label ? line->means->label : line->series->name);
}

static void label_curves(panel *part, const palette *colours) {
    size_t cores = 0;
    for (size_t i = 0; i < part->count; i++)
        cores += is_core(&part->curves[i]);
    size_t next_hue = 0;
    text label = {0};
    for (curve *line = part->curves; line < part->curves + part->count; line++) {
        hue shade = line->means->shade;
        if (shade == NEXT_HUE) /* blue is the memory's, behind the cores */
            shade = (hue)(is_core(line) ? 1 + next_hue++ % (HUE_COUNT - 1) : next_hue++);
        line->shade = line->look == SWATCH_DASHED ? colours->ink : colours->hues[shade];
        bool among_many = is_core(line) && cores > MOST_CORES_NAMED;
        if (is_core(line))
            add_remark(&part->key, "a thin line is one core");
        text_clear(&label);
        add_label(&label, part, line, cores);
        if (line->values == 0 && !among_many)
            text_add(&label, label.length ? " (no values)" : "no values");
        if (label.length)
            legend_add(&part->key, line->look,
                       among_many                 ? colours->hues[HUE_RED]
                       : line->look == SWATCH_BOX ? bar_colour(colours, line->shade)
                                                  : line->shade,
                       text_of(&label));
    }
    text_free(&label);
}

static void label_runs(panel *part, const plot *job) {
    for (curve *line = part->curves; line < part->curves + part->count; line++) {
        line->shade = job->sheet.canvas.colours->hues[line->owner - job->runs];
        legend_add(&part->key, line->look, line->shade, line->owner->name);
    }
}

void caption_panel(panel *part, const plot *job) {
    (part->home == MONITOR_OTHER ? title_others : title_monitor)(part);
    if (part->home != MONITOR_OTHER || part->count == 1) {
        text source = {0};
        add_source(&source, part->curves);
        add_remark(&part->key, text_of(&source));
        text_free(&source);
    }
    for (size_t i = 0; i < part->count; i++)
        add_remark(&part->key, part->curves[i].means->remark);
    if (job->run_count > 1)
        label_runs(part, job);
    else if (part->home == MONITOR_CORES)
        legend_add(&part->key, SWATCH_RAMP, 0, "0 to 100% of each core");
    else
        label_curves(part, job->sheet.canvas.colours);
}
