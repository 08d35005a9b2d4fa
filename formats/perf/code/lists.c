#include "perf/code/lists.h"

#include <unistd.h>

#include "analysis/load.h"
#include "stream/lines.h"

/* Kernel symbols have no sizes. This keeps the last of a region from naming all that follows. */
enum {
    LONGEST_KERNEL_FUNCTION = 128 * 1024
};

typedef bool line_reader(void *context, pa_slice line);

static bool read_lines(int descriptor, line_reader *read_line, void *context) {
    if (descriptor < 0)
        return true;
    static const pa_load_options quiet = {.size = sizeof quiet};
    pa_input *input = pa_input_open(pa_source_of_descriptor(descriptor, "", &quiet));
    bool ok = input != NULL;
    if (ok) {
        pa_lines lines;
        pa_lines_open(&lines, input);
        for (pa_slice line; ok && pa_lines_next(&lines, &line);)
            ok = read_line(context, line);
        ok = pa_lines_close(&lines) && ok && input->failure.code != PA_ERR_MEMORY;
    }
    pa_input_close(input);
    close(descriptor);
    return ok;
}

/* Takes a hexadecimal number and the blank after it. */
static bool take_hex(pa_slice *line, uint64_t *value) {
    pa_slice_skip(line, "0x");
    uint64_t sum = 0;
    size_t length = 0;
    for (; length < line->length && length < 16; length++) {
        unsigned digit = (uint8_t)line->at[length];
        if (digit - '0' > 9 && (digit | 0x20) - 'a' > 5)
            break;
        sum = sum << 4 | ((digit & 15) + (digit >> 6) * 9);
    }
    if (length == 0 || length == line->length || !pa_is_blank(line->at[length]))
        return false;
    *value = sum;
    *line = pa_slice_trim(pa_slice_after(*line, length));
    return true;
}

typedef struct kernel_reader {
    pa_perf_kallsyms *kallsyms;
    pa_perf_anchor anchor;
} kernel_reader;

static bool read_kernel_line(void *context, pa_slice line) {
    const kernel_reader *reader = context;
    pa_perf_kallsyms *kallsyms = reader->kallsyms;
    pa_perf_range range = {.open_ended = true};
    if (!take_hex(&line, &range.start) || range.start == 0 || line.length < 3)
        return true;
    range.end = range.start + LONGEST_KERNEL_FUNCTION;
    char type = (char)(*line.at | 0x20);
    line = pa_slice_after(line, 2);
    pa_slice name = pa_slice_field(&line, '\t');
    if (!kallsyms->anchored && reader->anchor.name && pa_slice_is(name, reader->anchor.name)) {
        kallsyms->anchored = true;
        kallsyms->shift = range.start - reader->anchor.address;
    }
    if (range.start - kallsyms->shift == reader->anchor.end && pa_slice_starts(name, "_e"))
        kallsyms->ends_alike = true; /* perf takes _etext or _edata, by its version */
    /* Modules do not move with the kernel, so those of another boot could lie anywhere. */
    if (line.length && kallsyms->shift)
        return true;
    if ((type == 't' || type == 'w') && *name.at != '$' && !pa_slice_is(name, "_etext"))
        return pa_perf_add_listed_symbol(&kallsyms->symbols, name, range);
    return *name.at == '$' || pa_perf_add_symbol(&kallsyms->symbols, (pa_perf_symbol){0}, range);
}

bool pa_perf_read_kallsyms(int descriptor, pa_perf_anchor anchor, pa_perf_kallsyms *kallsyms) {
    kernel_reader reader = {kallsyms, anchor};
    return read_lines(descriptor, read_kernel_line, &reader) &&
           pa_perf_ranges_seal(&kallsyms->symbols.ranges);
}

static bool read_jit_line(void *symbols, pa_slice line) {
    uint64_t start;
    uint64_t size;
    return !take_hex(&line, &start) || !take_hex(&line, &size) || line.length == 0 ||
           pa_perf_add_listed_symbol(symbols, line,
                                     (pa_perf_range){.start = start, .end = start + size});
}

bool pa_perf_read_jit_map(int descriptor, pa_perf_symbols *symbols) {
    return read_lines(descriptor, read_jit_line, symbols) && pa_perf_ranges_seal(&symbols->ranges);
}
