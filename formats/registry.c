/* The list of formats. Detection, help and the tests that cover every format walk it. */
#include "reader.h"

extern const pa_reader pa_reader_pstats;
extern const pa_reader pa_reader_print_stats;

static const pa_reader *const readers[] = {
    &pa_reader_pstats,
    &pa_reader_print_stats,
};

const pa_reader *pa_reader_at(size_t index) {
    return index < PA_COUNT_OF(readers) ? readers[index] : NULL;
}

const pa_about *pa_input_format(size_t index) {
    const pa_reader *reader = pa_reader_at(index);
    return reader ? &reader->about : NULL;
}
