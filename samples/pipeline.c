/* A job with phases that use the machine differently, for profrec to record and profplot to draw.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <analysis/trace.h>

enum {
    SHARDS = 24,
    SHARD_BYTES = 16 << 20,
    EPOCHS = 3,
    STEPS = 500,
    SAVED_SHARDS = 8
};

static pa_trace *trace;
static unsigned char *shards[SHARDS];

static void wait_for(long milliseconds) {
    nanosleep(&(struct timespec){0, milliseconds * 1000 * 1000}, NULL);
}

static void stir(unsigned char *bytes, size_t count) {
    unsigned state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 1103515245 + 12345 + bytes[i];
        bytes[i] = (unsigned char)(state >> 16);
    }
}

static void load(void) {
    PA_TRACE_BEGIN(trace, "load");
    for (int i = 0; i < SHARDS; i++) {
        shards[i] = calloc(SHARD_BYTES, 1);
        if (!shards[i])
            abort();
        stir(shards[i], SHARD_BYTES);
        wait_for(50);
    }
    pa_trace_end(trace);
}

static void *normalize_half(void *first) {
    for (int i = 0; i < 3 * SHARDS; i++)
        stir(((unsigned char **)first)[i % (SHARDS / 2)], SHARD_BYTES);
    return NULL;
}

static void normalize(void) {
    PA_TRACE_BEGIN(trace, "normalize");
    pthread_t other;
    if (pthread_create(&other, NULL, normalize_half, shards + SHARDS / 2) != 0)
        abort();
    normalize_half(shards);
    pthread_join(other, NULL);
    pa_trace_end(trace);
}

static void work(const char *name, int step, size_t bytes) {
    PA_TRACE_BEGIN(trace, name);
    stir(shards[step % SHARDS], bytes);
    pa_trace_end(trace);
}

static void save(void) {
    PA_TRACE_BEGIN(trace, "save");
    int file = open("checkpoint", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < SAVED_SHARDS; i++) {
        if (write(file, shards[i], SHARD_BYTES / 4) < 0 || fsync(file) != 0)
            abort();
        wait_for(60);
    }
    close(file);
    pa_trace_end(trace);
}

int main(void) {
    pa_error err;
    trace = pa_trace_open(NULL, &err);
    load();
    normalize();
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        PA_TRACE_BEGIN(trace, "train");
        for (int step = 0; step < STEPS; step++) {
            work("forward", step, SHARD_BYTES / 20);
            work("backward", step, SHARD_BYTES / 10);
        }
        pa_trace_end(trace);
        save();
    }
    return pa_trace_close(trace, &err) ? EXIT_SUCCESS : EXIT_FAILURE;
}
