#include "model/span_walk.h"

bool pa_spans_walk(const pa_spans *spans, const pa_span_visitor *visitor) {
    PA_ARRAY(pa_span_visit) path = {0};
    bool *seen = calloc(spans->instances.count + 1, sizeof *seen);
    bool ok = seen != NULL;
    for (size_t i = 0; ok && i <= spans->pieces.count; i++) {
        const pa_span *span = i < spans->pieces.count ? &spans->pieces.items[i] : NULL;
        while (ok && path.count > (span ? span->depth : 0))
            ok = visitor->leave(visitor->context, &path.items[--path.count]);
        if (!ok || !span)
            break;
        pa_span_visit visit = {span, span->duration, !seen[span->instance], 0};
        pa_span_visit *parent = path.count ? &path.items[path.count - 1] : NULL;
        seen[span->instance] = true;
        if (parent)
            parent->self -= span->duration;
        ok = visitor->enter(visitor->context, &visit, parent) && pa_array_push(&path, visit);
    }
    free(seen);
    pa_array_free(&path);
    return ok;
}
