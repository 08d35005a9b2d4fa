#include "stream/source.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/load.h"
#include "base/error.h"

static void close_plain(pa_source *source) {
    free(source);
}

typedef struct file_source {
    pa_source base;
    int descriptor;
    const char *subject;
    const pa_load_options *options;
    pthread_t owner;
    _Atomic uint64_t done;
    uint64_t size;
} file_source;

static bool report(const file_source *file, pa_error *err) {
    const pa_load_options *options = file->options;
    return !options->progress ||
           options->progress(options->progress_context, file->subject, file->done, file->size) ||
           pa_fail(err, PA_ERR_CANCELLED, "cancelled");
}

static size_t read_file(pa_source *source, char *into, size_t room, pa_error *err) {
    file_source *file = (file_source *)source;
    if (pthread_equal(file->owner, pthread_self()) && !report(file, err))
        return 0;
    ssize_t got;
    do
        got = read(file->descriptor, into, room);
    while (got < 0 && errno == EINTR);
    if (got < 0) {
        pa_error_set_errno(err, "read", errno);
        return 0;
    }
    file->done += (uint64_t)got;
    return (size_t)got;
}

pa_source *pa_source_of_descriptor(int descriptor, const char *subject,
                                   const pa_load_options *options) {
    file_source *file = malloc(sizeof *file);
    if (!file)
        return NULL;
    struct stat status;
    bool sized = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    *file = (file_source){.base = {read_file, close_plain},
                          .descriptor = descriptor,
                          .subject = subject,
                          .options = options,
                          .owner = pthread_self(),
                          .size = sized ? (uint64_t)status.st_size : 0};
    return &file->base;
}

bool pa_source_report(const pa_source *source, pa_error *err) {
    return source->read != read_file || report((const file_source *)source, err);
}

typedef struct memory_source {
    pa_source base;
    const char *at;
    size_t left;
} memory_source;

static size_t read_memory(pa_source *source, char *into, size_t room, pa_error *err) {
    (void)err;
    memory_source *memory = (memory_source *)source;
    size_t taken = room < memory->left ? room : memory->left;
    if (taken) {
        memcpy(into, memory->at, taken);
        memory->at += taken;
        memory->left -= taken;
    }
    return taken;
}

pa_source *pa_source_of_memory(const void *bytes, size_t length) {
    memory_source *memory = malloc(sizeof *memory);
    if (!memory)
        return NULL;
    *memory = (memory_source){{read_memory, close_plain}, bytes, length};
    return &memory->base;
}
