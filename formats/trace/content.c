#include "trace/content.h"

static bool take_table(pa_slice *rest, pa_records *table) {
    if (rest->length < PA_RECORDS_HEADER_SIZE)
        return false;
    *table = (pa_records){.at = rest->at + PA_RECORDS_HEADER_SIZE,
                          .kind = pa_little_u16(rest->at),
                          .size = pa_little_u16(rest->at + 2),
                          .count = pa_little_u32(rest->at + 4),
                          .subject = pa_little_u32(rest->at + 8)};
    uint64_t length = PA_RECORDS_HEADER_SIZE + (uint64_t)table->size * table->count;
    if (table->size == 0 || length > rest->length)
        return false;
    *rest = pa_slice_after(*rest, (size_t)length);
    return true;
}

static bool may_repeat(uint16_t kind) {
    return kind == PA_RECORDS_POINTS || kind == PA_RECORDS_WEIGHTS || kind == PA_RECORDS_CALLS ||
           kind == PA_RECORDS_COSTS;
}

static void forget_tables(pa_chunk_content *content) {
    content->all.count = 0;
    memset(content->of, 0, sizeof content->of);
}

bool pa_content_open(pa_chunk_content *content, pa_slice payload) {
    forget_tables(content);
    content->strings.count = content->metrics.count = content->functions.count = 0;
    content->tracks.count = content->nodes.count = content->series.count = 0;
    content->subjects.count = 0;
    content->bad_count = 0;
    for (pa_records table; payload.length;) {
        bool is_whole = take_table(&payload, &table);
        if (is_whole && table.kind >= PA_RECORDS_KIND_END)
            continue;
        if (!is_whole || (content->of[table.kind].at && !may_repeat(table.kind))) {
            forget_tables(content);
            content->bad_count = 1;
            break;
        }
        content->of[table.kind] = table;
        if (!pa_array_push(&content->all, table))
            return false;
    }
    return true;
}

void pa_content_free(pa_chunk_content *content) {
    pa_array_free(&content->all);
    pa_array_free(&content->strings);
    pa_array_free(&content->metrics);
    pa_array_free(&content->functions);
    pa_array_free(&content->tracks);
    pa_array_free(&content->nodes);
    pa_array_free(&content->series);
    pa_array_free(&content->subjects);
}
