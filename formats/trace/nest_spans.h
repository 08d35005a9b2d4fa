/* Finding a span by its track and number, while its `instance` still is that number. */
#ifndef PA_TRACE_NEST_SPANS_H
#define PA_TRACE_NEST_SPANS_H

#include "trace/reading.h"

static inline uint64_t pa_trace_span_key(pa_span span) {
    return (uint64_t)span.track << 32 | span.instance;
}

/* The pieces are in the order of their keys. PA_NONE if none has this one. */
uint32_t pa_trace_find_span(const pa_span_list *pieces, uint32_t track, uint32_t number);

#endif
