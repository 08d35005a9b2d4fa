#include "codecs/delimited.h"

/* A stray quote must not swallow the rest of the file. */
enum {
    MOST_LINES_IN_CELL = 8
};

static void skip_blanks(pa_slice *rest, char separator) {
    while (rest->length && pa_is_blank(*rest->at) && (*rest->at != separator || separator == ' '))
        *rest = pa_slice_after(*rest, 1);
}

/* From after the opening quote to after the closing one. */
static bool copy_quoted(pa_buffer *text, pa_lines *lines, pa_slice *rest) {
    for (int taken = 1;;) {
        const char *quote = pa_slice_find(*rest, "\"");
        if (!pa_buffer_append(text, pa_slice_field(rest, '"')))
            return false;
        if (quote && !pa_slice_skip(rest, "\""))
            return true;
        if (!quote && (taken++ == MOST_LINES_IN_CELL || !pa_lines_next(lines, rest))) {
            *rest = pa_slice_of("");
            return true;
        }
        if (!pa_buffer_append(text, pa_slice_of(quote ? "\"" : " ")))
            return false;
    }
}

/* Leaves `rest` at the separator, or empty. */
static bool read_cell(pa_csv_records *records, pa_lines *lines, pa_slice *rest, char separator) {
    pa_buffer *text = &records->text;
    size_t start = text->count;
    skip_blanks(rest, separator);
    if (pa_slice_skip(rest, "\"") && !copy_quoted(text, lines, rest))
        return false;
    size_t length = 0;
    while (length < rest->length &&
           (separator == ' ' ? !pa_is_blank(rest->at[length]) : rest->at[length] != separator))
        length++;
    if (!pa_buffer_append(text, (pa_slice){rest->at, length}))
        return false;
    *rest = pa_slice_after(*rest, length);
    pa_slice cell = pa_slice_trim(pa_slice_after(pa_buffer_slice(text), start));
    memmove(text->items + start, cell.at, cell.length);
    text->count = start + cell.length;
    return pa_array_push(&records->cell_ends, (uint32_t)text->count);
}

/* As read_cell, for a line without quotes, for which there is room in the text. */
static bool read_bare_cell(pa_csv_records *records, pa_slice *rest, char separator) {
    skip_blanks(rest, separator);
    const char *from = rest->at;
    char *to = records->text.items + records->text.count;
    int other_end = separator == ' ' ? '\t' : separator;
    size_t length = 0;
    for (size_t most = rest->length;
         length < most && from[length] != separator && from[length] != other_end; length++)
        to[length] = from[length];
    *rest = pa_slice_after(*rest, length);
    while (length && pa_is_blank(from[length - 1]))
        length--;
    records->text.count += length;
    return pa_array_push(&records->cell_ends, (uint32_t)records->text.count);
}

static bool read_record(pa_csv_records *records, pa_lines *lines, pa_slice rest, char separator) {
    pa_csv_record record = {.line = lines->number,
                            .first_cell = (uint32_t)records->cell_ends.count};
    pa_slice_skip(&rest, "\xEF\xBB\xBF"); /* where files were joined */
    bool is_bare = rest.length && !memchr(rest.at, '"', rest.length) &&
                   pa_array_reserve(&records->text, rest.length);
    for (;; rest = pa_slice_after(rest, 1)) {
        size_t start = records->text.count;
        if (is_bare ? !read_bare_cell(records, &rest, separator)
                    : !read_cell(records, lines, &rest, separator))
            return false;
        record.count++;
        if (records->text.count > start)
            record.extent = record.count;
        if (rest.length == 0)
            break;
    }
    record.terminated = lines->terminated;
    if (record.extent == 0)
        records->cell_ends.count = record.first_cell;
    return record.extent == 0 || pa_array_push(&records->list, record);
}

bool pa_csv_records_read(pa_csv_records *records, pa_lines *lines, char separator, size_t most) {
    bool ok = true;
    for (pa_slice line; ok && records->list.count < most && pa_lines_next(lines, &line);)
        ok = read_record(records, lines, line, separator);
    return ok;
}

void pa_csv_records_free(pa_csv_records *records) {
    pa_array_free(&records->text);
    pa_array_free(&records->cell_ends);
    pa_array_free(&records->list);
}
