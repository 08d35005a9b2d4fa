#include "views/block_usage.h"

#include "base/bisect.h"
#include "base/number.h"

typedef enum resource {
    CPU,
    GPU,
    MEMORY,
    RESOURCE_COUNT
} resource;

/* What the series of one resource held during a block's pieces. */
typedef struct exposure {
    double area, covered; /* value times nanoseconds, and nanoseconds */
    double peak, growth;
    size_t pieces, points;
} exposure;

typedef struct measuring {
    pa_block_tree *tree;
    const pa_profile *profile;
    exposure (*exposures)[RESOURCE_COUNT]; /* by block */
    bool *has_spans, *has_own;             /* by origin; the second is for one resource */
} measuring;

/* A mean of fewer samples than this, for each instance, mostly shows the block's neighbours. */
enum {
    LEAST_POINTS_PER_PIECE = 2
};

static bool has_series(const pa_profile *profile, const char *name) {
    for (size_t i = 0; i < profile->series.count; i++)
        if (strcmp(profile->series.items[i].name, name) == 0)
            return true;
    return false;
}

bool pa_has_process_cpu(const pa_profile *profile) {
    return has_series(profile, "process.cpu");
}

static bool is_gpu_load(const pa_series *series) {
    return strncmp(series->name, "gpu", 3) == 0 &&
           pa_slice_ends(pa_slice_of(series->name), ".load");
}

static bool is_ever_positive(const pa_series *series) {
    for (size_t i = 0; i < series->points.count; i++)
        if (series->points.items[i].value > 0)
            return true;
    return false;
}

static size_t first_point_after(const pa_points *points, int64_t time) {
    size_t at;
    PA_BISECT(at, points->count, points->items[at].time <= time);
    return at;
}

static void expose(exposure *sum, const pa_points *points, pa_span piece) {
    int64_t end = pa_span_end(piece);
    size_t at = first_point_after(points, piece.start);
    double first = NAN;
    double last = NAN;
    sum->pieces++;
    if (at == points->count)
        return;
    for (at -= at > 0; at < points->count && points->items[at].time <= end; at++) {
        pa_point point = points->items[at];
        int64_t from = point.time > piece.start ? point.time : piece.start;
        int64_t until = at + 1 < points->count ? points->items[at + 1].time : point.time;
        if (isnan(point.value))
            continue;
        double held = (double)(until < end ? until : end) - (double)from;
        sum->area += point.value * held;
        sum->covered += held;
        sum->peak = fmax(sum->peak, point.value);
        sum->points += point.time >= piece.start;
        first = isnan(first) ? point.value : first;
        last = point.value;
    }
    sum->growth += isnan(first) ? 0 : last - first;
}

static uint32_t origin_of(const pa_profile *profile, const pa_series *series) {
    return series->track == PA_NONE ? PA_NONE : profile->tracks.items[series->track].origin;
}

static void expose_blocks(measuring *m, const pa_series *series, resource kind) {
    const pa_span_list *pieces = &m->profile->spans.pieces;
    uint32_t source = origin_of(m->profile, series);
    bool serves_others = source == PA_NONE || !m->has_spans[source];
    for (size_t i = 0; i < pieces->count; i++) {
        uint32_t instance = m->tree->instance_of_piece[i];
        uint32_t block = instance == PA_NONE ? PA_NONE : m->tree->instances[instance].block;
        uint32_t origin = m->profile->tracks.items[pieces->items[i].track].origin;
        if (block != PA_NONE && (origin == source || (serves_others && !m->has_own[origin])))
            expose(&m->exposures[block][kind], &series->points, pieces->items[i]);
    }
}

/* GPUs that never worked are someone else's or spare, and would water the mean down. */
static void measure(measuring *m, resource kind, const char *name) {
    const pa_profile *profile = m->profile;
    bool any_gpu_worked = false;
    for (size_t i = 0; kind == GPU && i < profile->series.count; i++)
        any_gpu_worked |=
            is_gpu_load(&profile->series.items[i]) && is_ever_positive(&profile->series.items[i]);
    memset(m->has_own, false, profile->origins.count);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < profile->series.count; i++) {
            const pa_series *series = &profile->series.items[i];
            if (kind == GPU ? !is_gpu_load(series) || (any_gpu_worked && !is_ever_positive(series))
                            : strcmp(series->name, name) != 0)
                continue;
            if (series->untimed)
                continue;
            if (pass == 1)
                expose_blocks(m, series, kind);
            else if (origin_of(profile, series) != PA_NONE)
                m->has_own[origin_of(profile, series)] = true;
        }
    }
}

static pa_block_usage usage_of(const exposure *sums) {
    const exposure *memory = &sums[MEMORY];
    pa_block_usage usage = {{pa_ratio(sums[CPU].area, sums[CPU].covered, NAN),
                             pa_ratio(sums[GPU].area, sums[GPU].covered, NAN), memory->peak,
                             isnan(memory->peak) ? NAN : memory->growth},
                            0};
    for (int cell = 0; cell < PA_USAGE_CELL_COUNT; cell++) {
        const exposure *sum = &sums[cell < MEMORY ? cell : MEMORY];
        if (!isnan(usage.cells[cell]) && sum->points < LEAST_POINTS_PER_PIECE * sum->pieces)
            usage.estimates |= 1U << cell;
    }
    return usage;
}

pa_block_usage *pa_measure_block_usage(pa_block_tree *tree) {
    const pa_profile *profile = tree->viewing->profile;
    size_t count = tree->blocks.count;
    pa_block_usage *usages = pa_arena_array(&tree->arena, pa_block_usage, count);
    measuring m = {tree, profile, pa_arena_alloc(&tree->arena, count, sizeof *m.exposures),
                   pa_arena_array(&tree->arena, bool, profile->origins.count),
                   pa_arena_array(&tree->arena, bool, profile->origins.count)};
    if (tree->arena.failed)
        return NULL;
    for (size_t i = 0; i < profile->spans.pieces.count; i++)
        m.has_spans[profile->tracks.items[profile->spans.pieces.items[i].track].origin] = true;
    for (size_t block = 0; block < count; block++)
        m.exposures[block][MEMORY].peak = NAN;
    bool of_process = pa_has_process_cpu(profile);
    measure(&m, CPU, of_process ? "process.cpu" : "cpu");
    measure(&m, GPU, NULL);
    measure(&m, MEMORY, has_series(profile, "process.rss") ? "process.rss" : "memory");
    pa_table_info *info = &tree->viewing->table->info;
    for (size_t block = 0; block < count; block++) {
        usages[block] = usage_of(m.exposures[block]);
        if (!isnan(usages[block].cells[CPU]))
            info->note = of_process ? "cpu% is the process tree's, and 100 is one core"
                                    : "cpu% is the whole machine's, and 100 is all cores";
        if (usages[block].estimates)
            info->estimate_meaning =
                "estimated: the block is open, or too short for the samples of "
                "utilization";
    }
    return usages;
}
