#include "perf/code/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "perf/code/search.h"

enum {
    NOTE_BUILD_ID = 3
};

static pa_perf_build_id running_build_id(void) {
    char notes[4096];
    int descriptor = pa_perf_open_regular("/sys/kernel/notes");
    if (descriptor < 0)
        return (pa_perf_build_id){0};
    ssize_t length = read(descriptor, notes, sizeof notes);
    close(descriptor);
    pa_perf_cursor cursor = {
        {notes, length > 0 ? (size_t)length : 0}, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, false};
    while (cursor.rest.length) {
        uint32_t owner_size = pa_perf_u32(&cursor);
        uint32_t size = pa_perf_u32(&cursor);
        uint32_t type = pa_perf_u32(&cursor);
        pa_slice owner = pa_perf_text(pa_perf_take(&cursor, (owner_size + 3ULL) / 4, 4));
        pa_slice content = pa_perf_take(&cursor, (size + 3ULL) / 4, 4);
        if (type == NOTE_BUILD_ID && pa_slice_is(owner, "GNU") && !cursor.overrun)
            return pa_perf_build_id_of((pa_slice){content.at, size});
    }
    return (pa_perf_build_id){0};
}

static bool has_running_release(const pa_perf_recording *recording) {
    struct utsname system;
    return recording->kernel_release && uname(&system) == 0 &&
           strcmp(recording->kernel_release, system.release) == 0;
}

bool pa_perf_was_recorded_here(const pa_perf_recording *recording) {
    struct utsname system;
    return has_running_release(recording) && recording->host && uname(&system) == 0 &&
           strcmp(recording->host, system.nodename) == 0;
}

typedef enum likeness {
    OTHER_KERNEL,
    SAME_KERNEL,
    SAME_IF_IN_PLACE, /* all there is to go by is where it starts and ends */
} likeness;

static likeness compare_with_running(const pa_perf_recording *recording,
                                     const pa_perf_build_id *id) {
    pa_perf_build_id running = running_build_id();
    if (id->length && running.length)
        return pa_perf_same_build(id, &running) ? SAME_KERNEL : OTHER_KERNEL;
    if (pa_perf_was_recorded_here(recording))
        return SAME_KERNEL;
    return recording->kernel_release && !has_running_release(recording) ? OTHER_KERNEL
                                                                        : SAME_IF_IN_PLACE;
}

/* Replaces `kallsyms` if the running kernel's list fits. */
static bool try_running(const pa_perf_recording *recording, const pa_perf_build_id *id,
                        pa_perf_anchor anchor, pa_perf_kallsyms *kallsyms) {
    const char *symfs = recording->reading->options->symfs;
    likeness kernel = symfs ? SAME_KERNEL : compare_with_running(recording, id);
    if (kernel == OTHER_KERNEL)
        return true;
    pa_perf_kallsyms running = {0};
    bool ok = pa_perf_read_kallsyms(pa_perf_open_under(symfs, "/proc/kallsyms"), anchor, &running);
    if (running.anchored && (kernel == SAME_KERNEL || (running.shift == 0 && running.ends_alike))) {
        pa_perf_kallsyms replaced = *kallsyms;
        *kallsyms = running;
        running = replaced;
    }
    pa_perf_kallsyms_free(&running);
    return ok;
}

static bool read_chosen(pa_reading *reading, pa_perf_anchor anchor, pa_perf_kallsyms *kallsyms) {
    int descriptor = open(reading->options->kallsyms, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        return pa_perf_read_kallsyms(descriptor, anchor, kallsyms);
    pa_error_set_errno(reading->err, "open", errno);
    pa_error_prefix(reading->err, reading->options->kallsyms);
    return false;
}

bool pa_perf_find_kallsyms(const pa_perf_recording *recording, const pa_perf_build_id *id,
                           pa_perf_anchor anchor, pa_perf_kallsyms *kallsyms) {
    const pa_load_options *options = recording->reading->options;
    if (options->kallsyms)
        return read_chosen(recording->reading, anchor, kallsyms);
    if (!anchor.name)
        return true;
    if (!pa_perf_read_kallsyms(pa_perf_open_cached(options->symfs, id, "/kallsyms"), anchor,
                               kallsyms))
        return false;
    return (kallsyms->anchored && kallsyms->shift == 0) ||
           try_running(recording, id, anchor, kallsyms);
}
