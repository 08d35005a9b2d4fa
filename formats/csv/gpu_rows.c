#include "csv/gpu_rows.h"

#include <inttypes.h>

#include "base/number.h"
#include "codecs/ascii.h"
#include "codecs/local_time.h"

enum {
    MOST_GPUS_BY_ORDER = 16,
    SAMPLED_POLLS = 32
};

/* The rows of one poll are this close, at most, when there is no second poll to compare with. */
#define LONGEST_POLL (PA_SECOND / 20)

/* Scripts add these. */
#define OWN_INDEX "gpu|gpu_id|gpu_index"

static const pa_concern by_row_order = {"gpus-by-order", false};
static const pa_concern bad_row = {"bad-row", true};
static const pa_concern wrong_header = {"wrong-header", false};

/* Whether rows come in bursts of `size`, each much shorter than the pause after it. */
static bool comes_in_bursts(const pa_log *log, size_t size) {
    const int64_t *times = log->times.of_row;
    size_t count = log->sheet.rows.count;
    size_t polls = 0;
    size_t bursts = 0;
    for (size_t first = 0; first + size < count && polls < SAMPLED_POLLS; first += size, polls++) {
        double length = (double)times[first + size - 1] - (double)times[first];
        double pause = (double)times[first + size] - (double)times[first + size - 1];
        bursts += 2 * fabs(length) < fabs(pause) && fabs(length) < (double)PA_SECOND;
    }
    if (polls == 0)
        return size == count && fabs((double)times[count - 1] - (double)times[0]) < LONGEST_POLL;
    return 2 * bursts > polls;
}

/* A shell loop prints the header at each poll. */
static bool comes_under_headers(const pa_log *log, size_t size) {
    for (size_t row = 0; row < log->sheet.rows.count; row++)
        if (log->sheet.rows.items[row].follows_header != (row % size == 0))
            return false;
    return log->sheet.rows.count > size;
}

static bool split_by_order(pa_log *log) {
    const int64_t *times = log->times.of_row;
    uint32_t size = 1;
    if (comes_under_headers(log, size))
        return true;
    for (size = 2; !comes_under_headers(log, size) && !(times && comes_in_bursts(log, size));
         size++)
        if (size == MOST_GPUS_BY_ORDER)
            return true;
    /* Each pause starts a poll, so that a lost row does not shift all that follow. */
    double pause = times && size < log->sheet.rows.count && !comes_under_headers(log, size)
                       ? fabs((double)times[size] - (double)times[size - 1]) / 2
                       : 0;
    uint32_t *of_row = log->sources.of_row;
    for (size_t row = 1; row < log->sheet.rows.count; row++)
        if (pause == 0 || fabs((double)times[row] - (double)times[row - 1]) < pause)
            of_row[row] = (of_row[row - 1] + 1) % size;
    log->sources.count = size;
    return pa_reading_warn(log->sheet.reading, &by_row_order, 1,
                           "no column tells GPUs apart, but rows come %u at a time, so they are "
                           "taken as %u GPUs in order; add index to --query-gpu",
                           size, size);
}

bool pa_parse_gpu_index(pa_slice cell, uint64_t *index) {
    double number;
    bool ok =
        pa_parse_double(cell, &number) && number >= 0 && number < 1e6 && number == floor(number);
    *index = ok ? (uint64_t)number : 0;
    return ok;
}

/* A script's own column wins, since its header may have put `index` over other values. */
static bool split_by_index(pa_log *log, uint32_t *column) {
    const pa_sheet *sheet = &log->sheet;
    uint32_t own = pa_sheet_find(sheet, OWN_INDEX);
    *column = pa_sheet_find(sheet, "index");
    pa_sources sources = {0};
    if (own != PA_NONE && !pa_log_sources_in(log, own, &sources))
        return false;
    if (own == PA_NONE || !(sources.count == 1 || pa_sources_take_turns(log, sources) ||
                            !pa_is_among(sheet->headings.items[own].name, "gpu")))
        return *column == PA_NONE || pa_log_sources_in(log, *column, &log->sources);
    uint32_t other = *column;
    log->sources = sources;
    *column = own;
    for (size_t row = 0; other != PA_NONE && row < sheet->rows.count; row++)
        if (!pa_slice_equal(pa_sheet_cell(sheet, row, own), pa_sheet_cell(sheet, row, other)))
            return pa_reading_warn(sheet->reading, &wrong_header, 1,
                                   "line %" PRIu64 ": \"index\" disagrees with \"%.*s\", and is "
                                   "left out; if the header is wrong, correct it with --columns",
                                   pa_sheet_line(sheet, row),
                                   PA_QUOTED(sheet->headings.items[own].name));
    return true;
}

static bool split_gpus(pa_log *log, uint32_t *index) {
    if (!split_by_index(log, index))
        return false;
    bool is_settled = *index != PA_NONE;
    for (uint32_t column = 0; column < log->sheet.headings.count; column++) {
        pa_slice name = log->sheet.headings.items[column].name;
        bool is_model = pa_is_among(name, "name|gpu_name");
        if (!is_model && !pa_is_among(name, PA_GPU_IDENTITIES))
            continue;
        pa_sources sources;
        if (!pa_log_sources_in(log, column, &sources))
            return false;
        if (is_model ? is_settled || !pa_sources_take_turns(log, sources)
                     : pa_is_missing_value(pa_sheet_cell(&log->sheet, 0, column)))
            continue;
        is_settled |= !is_model;
        if (sources.count > log->sources.count)
            log->sources = sources;
    }
    return is_settled || log->sources.count > 1 || split_by_order(log);
}

/* Unless the column holds names, a row without a number there belongs to no known GPU. */
static bool drop_unnumbered(pa_log *log, uint32_t column) {
    const pa_sheet *sheet = &log->sheet;
    if (!pa_column_is_numeric(sheet, column))
        return true;
    for (size_t row = 0; row < sheet->rows.count; row++) {
        uint64_t index;
        pa_slice cell = pa_sheet_cell(sheet, row, column);
        if (pa_parse_gpu_index(cell, &index))
            continue;
        log->sources.of_row[row] = PA_NONE;
        if (!pa_reading_warn(sheet->reading, &bad_row, 1,
                             "line %" PRIu64 ": \"%.*s\" is no GPU's index, so the row is left out",
                             pa_sheet_line(sheet, row), PA_QUOTED(cell)))
            return false;
    }
    return true;
}

bool pa_assign_gpus(pa_log *log, uint32_t *index) {
    return split_gpus(log, index) && drop_unnumbered(log, *index);
}
