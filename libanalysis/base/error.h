/* Recording failures.
 *
 * Inside the library, a function that fails for lack of memory just returns false or NULL, and
 * needs no pa_error. Public entry points end with pa_error_settle, which names that cause. */
#ifndef PA_BASE_ERROR_H
#define PA_BASE_ERROR_H

#include "analysis/common.h"

#if defined(__GNUC__)
#define PA_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))
#else
#define PA_PRINTF(format_index)
#endif

void pa_error_reset(pa_error *err);

/* Keeps the first failure only. Give PA_NO_OFFSET and line 0 where there is no position. */
PA_PRINTF(5)
void pa_error_set(pa_error *err, pa_status code, uint64_t offset, uint64_t line, const char *format,
                  ...);

/* These are macros so that static analysis sees that they are always false. */
#define pa_fail(err, code, ...) (pa_error_set(err, code, PA_NO_OFFSET, 0, __VA_ARGS__), pa_false())
#define pa_fail_at_byte(err, code, offset, ...)                                                    \
    (pa_error_set(err, code, offset, 0, __VA_ARGS__), pa_false())
#define pa_fail_at_line(err, code, line, ...)                                                      \
    (pa_error_set(err, code, PA_NO_OFFSET, line, __VA_ARGS__), pa_false())

static inline bool pa_false(void) {
    return false;
}

/* Fails with PA_ERR_IO and the message "cannot VERB: " followed by the system's reason. */
void pa_error_set_errno(pa_error *err, const char *verb, int error_number);

/* Puts "subject: " before the message. */
void pa_error_prefix(pa_error *err, const char *subject);

/* Turns a failure without a recorded cause into PA_ERR_MEMORY. */
void pa_error_settle(pa_error *err, bool succeeded);

#endif
