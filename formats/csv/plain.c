#include "csv/plain.h"

#include "base/number.h"

enum {
    SAMPLED_ROWS = 32
};

static const pa_plain_column none = {.votes = {.doubtful_row = PA_NONE}};

/* The first of the leading cells that is plain sets the suffix for the column. */
static bool choose_suffix(const pa_sheet *sheet, uint32_t column, pa_plain_column *plain) {
    for (size_t row = 0; row < sheet->rows.count && row < SAMPLED_ROWS; row++) {
        pa_slice cell = pa_sheet_cell(sheet, row, column);
        pa_slice rest = cell;
        pa_quantity quantity;
        double number;
        if (!pa_take_decimal(&rest, &number) || !pa_parse_quantity(cell, '.', &quantity) ||
            !pa_slice_equal(pa_slice_trim(rest), quantity.unit) || pa_slice_find(rest, ",") ||
            pa_slice_find(rest, "."))
            continue;
        plain->suffix = rest;
        plain->unit = quantity.unit;
        plain->of_row = calloc(sheet->rows.count, sizeof *plain->of_row);
        return plain->of_row != NULL;
    }
    return true;
}

static void vote(pa_mark_votes *votes, pa_slice digits, uint32_t row) {
    size_t whole = 0;
    while (whole < digits.length && digits.at[whole] != '.')
        whole++;
    bool may_be_thousands = whole <= 3 && digits.length == whole + 4 && *digits.at != '0';
    votes->point += whole < digits.length && !may_be_thousands;
    if (may_be_thousands && votes->doubtful_row == PA_NONE)
        votes->doubtful_row = row;
}

static void read_cell(pa_plain_column *plain, pa_slice cell, uint32_t row) {
    pa_slice rest = cell;
    if (!pa_take_decimal(&rest, &plain->of_row[row]) || !pa_slice_equal(rest, plain->suffix)) {
        plain->of_row[row] = NAN;
        return;
    }
    plain->count++;
    vote(&plain->votes, pa_slice_between(cell.at, rest.at), row);
}

bool pa_read_plain_cells(pa_sheet *sheet) {
    size_t count = sheet->headings.count;
    sheet->plain = calloc(count, sizeof *sheet->plain);
    if (!sheet->plain)
        return false;
    for (uint32_t column = 0; column < count; column++) {
        sheet->plain[column] = none;
        if (!choose_suffix(sheet, column, &sheet->plain[column]))
            return false;
    }
    for (uint32_t row = 0; row < sheet->rows.count; row++)
        for (size_t column = 0; column < count; column++)
            if (sheet->plain[column].of_row)
                read_cell(&sheet->plain[column], pa_sheet_cell(sheet, row, column), row);
    return true;
}

pa_plain_column pa_plain_cells(const pa_sheet *sheet, uint32_t column) {
    return sheet->plain && column != PA_NONE ? sheet->plain[column] : none;
}

pa_plain_column pa_take_plain_cells(pa_sheet *sheet, uint32_t column) {
    pa_plain_column taken = sheet->plain[column];
    sheet->plain[column] = none;
    return taken;
}

void pa_free_plain_cells(pa_sheet *sheet) {
    for (size_t column = 0; sheet->plain && column < sheet->headings.count; column++)
        free(sheet->plain[column].of_row);
    free(sheet->plain);
}
