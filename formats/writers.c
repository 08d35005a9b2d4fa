/* The list of targets. Help, the choice by file name and the tests that cover every one walk it. */
#include "base/buffer.h"
#include "writer.h"

extern const pa_writer pa_writer_pstats;
extern const pa_writer pa_writer_pprof;
extern const pa_writer pa_writer_folded;
extern const pa_writer pa_writer_speedscope;
extern const pa_writer pa_writer_callgrind;
extern const pa_writer pa_writer_chrome;

/* clang-format off */
static const pa_writer *const writers[] = {
    &pa_writer_pstats,
    &pa_writer_pprof,
    &pa_writer_folded,
    &pa_writer_speedscope,
    &pa_writer_callgrind,
    &pa_writer_chrome,
};
/* clang-format on */

const pa_target *pa_target_at(size_t index) {
    return index < PA_COUNT_OF(writers) ? &writers[index]->target : NULL;
}

/* Ends a message with the names of the targets other than `left_out`, and fails with it. */
static bool fail_with_choices(pa_error *err, pa_status code, pa_buffer *message,
                              const char *left_out) {
    bool ok = message->count > 0;
    const char *separator = "; choose from: ";
    for (size_t i = 0; ok && i < PA_COUNT_OF(writers); i++) {
        if (strcmp(writers[i]->target.about.name, left_out) == 0)
            continue;
        ok = pa_buffer_printf(message, "%s%s", separator, writers[i]->target.about.name);
        separator = ", ";
    }
    if (ok)
        pa_error_set(err, code, PA_NO_OFFSET, 0, "%s", message->items);
    pa_error_settle(err, false);
    pa_array_free(message);
    return false;
}

bool pa_writing_refuse(const pa_writing *writing, const char *reason) {
    pa_buffer message = {0};
    pa_buffer_printf(&message, "cannot write %s: %s", writing->target, reason);
    return fail_with_choices(writing->err, PA_ERR_EVIDENCE, &message, writing->target);
}

const pa_writer *pa_writer_named(const char *name, pa_error *err) {
    for (size_t i = 0; name && i < PA_COUNT_OF(writers); i++)
        if (strcmp(writers[i]->target.about.name, name) == 0)
            return writers[i];
    pa_buffer message = {0};
    pa_buffer_printf(&message, "unknown target '%.200s'", name ? name : "");
    fail_with_choices(err, PA_ERR_USAGE, &message, "");
    return NULL;
}

const pa_target *pa_target_named(const char *name, pa_error *err) {
    pa_error_reset(err);
    const pa_writer *writer = pa_writer_named(name, err);
    return writer ? &writer->target : NULL;
}

static bool implies(const pa_target *target, pa_slice path) {
    pa_slice endings = pa_slice_of(target->endings);
    for (pa_slice ending; (ending = pa_slice_word(&endings)).length;)
        if (ending.length <= path.length &&
            pa_slice_equal(pa_slice_after(path, path.length - ending.length), ending))
            return true;
    return false;
}

const pa_target *pa_target_of_path(const char *path, pa_error *err) {
    pa_error_reset(err);
    for (size_t i = 0; i < PA_COUNT_OF(writers); i++)
        if (implies(&writers[i]->target, pa_slice_of(path)))
            return &writers[i]->target;
    pa_buffer message = {0};
    pa_buffer_printf(&message, "the name '%.600s' implies no target", path);
    fail_with_choices(err, PA_ERR_USAGE, &message, "");
    return NULL;
}
