#include "model/line_costs.h"

enum {
    NEIGHBOURS = 8
};

static uint32_t find_or_add(pa_line_costs *costs, pa_source_line line) {
    /* Lines come in order, and neighbours whose slots share a cache line cost one miss. */
    uint32_t hash = pa_hash_pair(line.function, line.line / NEIGHBOURS) ^ line.line % NEIGHBOURS;
    pa_probe probe = pa_index_probe(&costs->index, hash);
    for (uint32_t row; (row = pa_probe_next(&probe)) != PA_NONE;) {
        pa_source_line *known = &costs->lines.items[row];
        if (known->function == line.function && known->line == line.line &&
            known->file == line.file) {
            known->text = known->text ? known->text : line.text;
            return row;
        }
    }
    uint32_t row = (uint32_t)costs->lines.count;
    return pa_array_push(&costs->lines, line) && pa_index_add(&costs->index, hash, row) ? row
                                                                                        : PA_NONE;
}

uint32_t pa_line_costs_row(pa_line_costs *costs, pa_source_line line, size_t metric_count) {
    uint32_t row = find_or_add(costs, line);
    return row != PA_NONE && pa_ledger_fit(&costs->ledger, metric_count, costs->lines.count)
               ? row
               : PA_NONE;
}

void pa_line_costs_free(pa_line_costs *costs) {
    pa_array_free(&costs->lines);
    pa_ledger_free(&costs->ledger);
    pa_index_free(&costs->index);
}
