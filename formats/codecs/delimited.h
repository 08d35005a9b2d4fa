/* Delimited text (CSV and its kin), as records of cells. */
#ifndef PA_FORMATS_DELIMITED_H
#define PA_FORMATS_DELIMITED_H

#include "stream/lines.h"

typedef struct pa_csv_record {
    uint64_t line;
    uint32_t first_cell;
    uint32_t count;  /* of cells */
    uint32_t extent; /* the count without the empty cells at the end */
    bool terminated; /* its line had an end */
} pa_csv_record;

/* A zeroed one is empty. */
typedef struct pa_csv_records {
    pa_buffer text;
    pa_ids cell_ends;
    PA_ARRAY(pa_csv_record) list;
} pa_csv_records;

/* Reads up to `most` records, leaving out those whose cells are all empty. Cells lose their quotes
 * and outer blanks. The separator ' ' stands for any run of blanks. */
bool pa_csv_records_read(pa_csv_records *records, pa_lines *lines, char separator, size_t most);
void pa_csv_records_free(pa_csv_records *records);

/* Empty past the record's last cell. */
static inline pa_slice pa_csv_record_cell(const pa_csv_records *records, pa_csv_record record,
                                          size_t index) {
    if (index >= record.count)
        return pa_slice_of("");
    size_t cell = record.first_cell + index;
    uint32_t start = cell ? records->cell_ends.items[cell - 1] : 0;
    return (pa_slice){records->text.items + start, records->cell_ends.items[cell] - start};
}

#endif
