#include "perf/code/lists.h"

#include <unistd.h>

#include "analysis/load.h"
#include "base/bisect.h"
#include "base/sort.h"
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

static bool add_kernel_symbol(pa_perf_kallsyms *kallsyms, uint64_t start, pa_slice name) {
    pa_perf_kernel_symbol symbol = {start, (uint32_t)kallsyms->names.count};
    return pa_buffer_append(&kallsyms->names, name) && pa_array_push(&kallsyms->names, '\0') &&
           pa_array_push(&kallsyms->symbols, symbol);
}

static bool read_kernel_line(void *context, pa_slice line) {
    const kernel_reader *reader = context;
    pa_perf_kallsyms *kallsyms = reader->kallsyms;
    uint64_t start;
    if (!take_hex(&line, &start) || start == 0 || line.length < 3)
        return true;
    char type = (char)(*line.at | 0x20);
    line = pa_slice_after(line, 2);
    pa_slice name = pa_slice_field(&line, '\t');
    if (!kallsyms->anchored && reader->anchor.name && pa_slice_is(name, reader->anchor.name)) {
        kallsyms->anchored = true;
        kallsyms->shift = start - reader->anchor.address;
    }
    if (start - kallsyms->shift == reader->anchor.end && pa_slice_starts(name, "_e"))
        kallsyms->ends_alike = true; /* perf takes _etext or _edata, by its version */
    /* Modules do not move with the kernel, so those of another boot could lie anywhere. */
    if (line.length && kallsyms->shift)
        return true;
    bool is_code = (type == 't' || type == 'w') && !pa_slice_is(name, "_etext");
    return *name.at == '$' || add_kernel_symbol(kallsyms, start, is_code ? name : pa_slice_of(""));
}

static int compare_kernel_symbols(const void *first, const void *second) {
    const pa_perf_kernel_symbol *a = first;
    const pa_perf_kernel_symbol *b = second;
    return a->start != b->start ? PA_COMPARE(a->start, b->start) : PA_COMPARE(a->name, b->name);
}

bool pa_perf_read_kallsyms(int descriptor, pa_perf_anchor anchor, pa_perf_kallsyms *kallsyms) {
    kernel_reader reader = {kallsyms, anchor};
    if (!read_lines(descriptor, read_kernel_line, &reader))
        return false;
    pa_perf_kernel_symbol *symbols = kallsyms->symbols.items;
    size_t sorted = 1;
    while (sorted < kallsyms->symbols.count && symbols[sorted - 1].start <= symbols[sorted].start)
        sorted++;
    if (sorted < kallsyms->symbols.count)
        qsort(symbols, kallsyms->symbols.count, sizeof *symbols, compare_kernel_symbols);
    return true;
}

/* Of the symbols at one address, the last in the list wins. */
const char *pa_perf_kernel_name_at(const pa_perf_kallsyms *kallsyms, uint64_t address) {
    const pa_perf_kernel_symbol *symbols = kallsyms->symbols.items;
    size_t after;
    PA_BISECT(after, kallsyms->symbols.count, symbols[after].start <= address);
    if (after == 0 || address - symbols[after - 1].start >= LONGEST_KERNEL_FUNCTION)
        return NULL;
    const char *name = kallsyms->names.items + symbols[after - 1].name;
    return *name ? name : NULL;
}

void pa_perf_kallsyms_free(pa_perf_kallsyms *kallsyms) {
    pa_array_free(&kallsyms->symbols);
    pa_array_free(&kallsyms->names);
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
