/* Counts primes a segment at a time, and records its own blocks, ticks and a counter.
 *
 *     cc sieve.c -lanalysis -o sieve
 *     PROFKIT_TRACE=trace.bin ./sieve && profgraph trace.bin
 *
 * Without PROFKIT_TRACE it records nothing. */
#include <stdio.h>
#include <string.h>

#include <analysis/trace.h>

enum {
    SEGMENT = 1 << 20,
    SEGMENTS = 24
};

static bool composite[SEGMENT];

static void strike(long first, long step) {
    long multiple = (first + step - 1) / step * step;
    for (long n = multiple > step * step ? multiple : step * step; n < first + SEGMENT; n += step)
        composite[n - first] = true;
}

static void sieve(pa_trace *trace, long first) {
    PA_TRACE_BEGIN(trace, "sieve");
    memset(composite, 0, sizeof composite);
    pa_trace_tick(trace, "cleared", NULL);
    strike(first, 2);
    pa_trace_tick(trace, "struck the even numbers", NULL);
    for (long step = 3; step * step < first + SEGMENT; step += 2)
        strike(first, step);
    pa_trace_end(trace);
}

static long count(pa_trace *trace, long first) {
    PA_TRACE_BEGIN(trace, "count");
    long primes = 0;
    for (long n = first > 2 ? first : 2; n < first + SEGMENT; n++)
        primes += !composite[n - first];
    pa_trace_end(trace);
    return primes;
}

int main(void) {
    pa_error err;
    pa_trace *trace = pa_trace_open(NULL, &err);
    if (err.code != PA_OK)
        fprintf(stderr, "sieve: not recording: %s\n", err.message);
    pa_trace_series_options counter = {
        .size = sizeof counter, .name = "primes", .unit = "count", .flags = PA_TRACE_OF_PROCESS};
    pa_trace_series *found = pa_trace_add_series(trace, &counter, &err);

    long primes = 0;
    pa_trace_begin(trace, "search", "the first 24 segments", __FILE__, __LINE__);
    for (long segment = 0; segment < SEGMENTS; segment++) {
        sieve(trace, segment * SEGMENT);
        primes += count(trace, segment * SEGMENT);
        pa_trace_point(found, PA_TRACE_NOW, (double)primes);
    }
    pa_trace_end(trace);
    printf("%ld primes\n", primes);

    if (!pa_trace_close(trace, &err))
        fprintf(stderr, "sieve: the trace is incomplete: %s\n", err.message);
    return 0;
}
