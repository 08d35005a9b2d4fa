/* cmocka, and what the unit tests share. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* For a condition that the rest of a test relies on. Unlike cmocka's assertions, static analysis
 * can see that it does not return. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("%s", #condition);                                                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_close(actual, expected)                                                             \
    do {                                                                                           \
        if (!(fabs((double)(actual) - (double)(expected)) <=                                       \
              1e-9 * (1 + fabs((double)(expected)))))                                              \
            fail_msg("%s is %.12g, not %.12g", #actual, (double)(actual), (double)(expected));     \
    } while (0)

/* A seeded generator, the same on every machine: a number below `limit`. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % limit;
}

#endif
