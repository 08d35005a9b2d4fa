#include "csv/values.h"

#include <inttypes.h>
#include <math.h>

#include "codecs/ascii.h"

static const pa_concern bad_value = {"bad-value", true};
static const pa_concern ambiguous_number = {"ambiguous-number", true};

/* What the cells say about the decimal mark. */
typedef struct votes {
    size_t point, comma;
    uint32_t doubtful_row; /* the first that reads either way, like 1.234 */
} votes;

static votes count_votes(const pa_sheet *sheet, uint32_t column) {
    votes found = {.doubtful_row = PA_NONE};
    for (uint32_t row = 0; row < sheet->rows.count; row++) {
        pa_slice cell = pa_sheet_cell(sheet, row, column);
        if (!memchr(cell.at, '.', cell.length) && !memchr(cell.at, ',', cell.length))
            continue;
        pa_quantity quantity;
        bool point = pa_parse_quantity(cell, '.', &quantity);
        bool comma = pa_parse_quantity(cell, ',', &quantity);
        found.point += point && !comma;
        found.comma += comma && !point;
        if (point && comma && found.doubtful_row == PA_NONE)
            found.doubtful_row = row;
    }
    return found;
}

/* '?' unless every column that tells agrees. */
static char usual_mark(pa_sheet *sheet) {
    if (sheet->usual_mark)
        return sheet->usual_mark;
    bool point = false;
    bool comma = false;
    for (uint32_t column = 0; column < sheet->headings.count; column++) {
        votes found = count_votes(sheet, column);
        point |= found.point > found.comma;
        comma |= found.comma > found.point;
    }
    sheet->usual_mark = (char)(point == comma ? '?' : point ? '.' : ',');
    return sheet->usual_mark;
}

static bool choose_mark(pa_sheet *sheet, uint32_t column, char *mark) {
    votes found = count_votes(sheet, column);
    *mark = found.comma > found.point ? ',' : '.';
    if (found.comma != found.point || found.doubtful_row == PA_NONE)
        return true;
    if (usual_mark(sheet) != '?') {
        *mark = sheet->usual_mark;
        return true;
    }
    pa_slice cell = pa_sheet_cell(sheet, found.doubtful_row, column);
    bool has_comma = pa_slice_find(cell, ",") != NULL;
    /* Where commas part the cells, programs write decimal points. */
    if (!has_comma && (sheet->separator == ',' || sheet->separator == ' '))
        return true;
    *mark = has_comma && sheet->separator == ';' ? ',' : '.';
    return pa_reading_warn(sheet->reading, &ambiguous_number, 1,
                           "line %" PRIu64 ": nothing tells what \"%.*s\" means, so '%c' is taken "
                           "as the decimal mark; save the file without thousands separators, or "
                           "with another number of decimals",
                           pa_sheet_line(sheet, found.doubtful_row), PA_QUOTED(cell), *mark);
}

bool pa_column_is_numeric(const pa_sheet *sheet, uint32_t column) {
    size_t numbers = 0;
    size_t others = 0;
    for (size_t row = 0; row < sheet->rows.count && 2 * numbers <= sheet->rows.count; row++) {
        pa_slice cell = pa_sheet_cell(sheet, row, column);
        pa_quantity quantity;
        if (pa_parse_quantity(cell, '.', &quantity) || pa_parse_quantity(cell, ',', &quantity))
            numbers++;
        else
            others += !pa_is_missing_value(cell);
    }
    return numbers > 0 && numbers >= others;
}

/* The first unit that a cell names. One that is not known stands for itself. */
static bool find_measure(const pa_sheet *sheet, uint32_t column, char mark, pa_measure *measure) {
    for (size_t row = 0; row < sheet->rows.count; row++) {
        pa_quantity quantity;
        if (!pa_parse_quantity(pa_sheet_cell(sheet, row, column), mark, &quantity) ||
            quantity.unit.length == 0)
            continue;
        *measure = pa_measure_named(quantity.unit);
        if (!measure->unit)
            measure->unit = pa_profile_string(sheet->reading->profile, quantity.unit);
        return measure->unit != NULL;
    }
    return true;
}

static double value_of(pa_slice cell, char mark, pa_measure measure) {
    pa_quantity quantity;
    if (!pa_parse_quantity(cell, mark, &quantity))
        return NAN;
    pa_measure own = quantity.unit.length ? pa_measure_named(quantity.unit) : measure;
    if (quantity.unit.length &&
        !pa_is_among(own.unit ? pa_slice_of(own.unit) : quantity.unit, measure.unit))
        return NAN;
    double value = quantity.number * own.factor;
    return isfinite(value) ? value : NAN;
}

bool pa_read_values(pa_sheet *sheet, uint32_t column, pa_measure measure, pa_values *values) {
    *values = (pa_values){.of_row = calloc(sheet->rows.count, sizeof(double))};
    char mark;
    if (!values->of_row || !choose_mark(sheet, column, &mark) ||
        (!measure.unit && !find_measure(sheet, column, mark, &measure)))
        return false;
    values->unit = measure.unit;
    for (size_t row = 0; row < sheet->rows.count; row++) {
        pa_slice cell = pa_sheet_cell(sheet, row, column);
        values->of_row[row] = value_of(cell, mark, measure);
        if (!isnan(values->of_row[row]))
            values->known++;
        else if (!pa_is_missing_value(cell) &&
                 !pa_reading_warn(sheet->reading, &bad_value, 1,
                                  "line %" PRIu64 ": \"%.*s\" is no number like the others under "
                                  "\"%.*s\", so it is a gap",
                                  pa_sheet_line(sheet, row), PA_QUOTED(cell),
                                  PA_QUOTED(sheet->headings.items[column].name)))
            return false;
    }
    return true;
}
