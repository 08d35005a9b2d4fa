#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_SUBJECT = 600
};

void pa_error_reset(pa_error *err) {
    *err = (pa_error){.offset = PA_NO_OFFSET};
}

void pa_error_set(pa_error *err, pa_status code, uint64_t offset, uint64_t line, const char *format,
                  ...) {
    if (err->code != PA_OK)
        return;
    *err = (pa_error){.code = code, .offset = offset, .line = line};
    int used = 0;
    if (line)
        used = snprintf(err->message, sizeof err->message, "line %" PRIu64 ": ", line);
    else if (offset != PA_NO_OFFSET)
        used = snprintf(err->message, sizeof err->message, "byte %" PRIu64 ": ", offset);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message + used, sizeof err->message - (size_t)used, format, arguments);
    va_end(arguments);
}

void pa_error_set_errno(pa_error *err, const char *verb, int error_number) {
    char reason[128];
    if (strerror_r(error_number, reason, sizeof reason) != 0)
        snprintf(reason, sizeof reason, "error %d", error_number);
    pa_error_set(err, PA_ERR_IO, PA_NO_OFFSET, 0, "cannot %s: %s", verb, reason);
}

void pa_error_prefix(pa_error *err, const char *subject) {
    /* A very long path gives up its front, so that the cause still fits. */
    size_t length = strlen(subject);
    size_t skipped = length > LONGEST_SUBJECT ? length - LONGEST_SUBJECT : 0;
    char joined[sizeof err->message + LONGEST_SUBJECT + 8];
    snprintf(joined, sizeof joined, "%s%s: %s", skipped ? "..." : "", subject + skipped,
             err->message);
    size_t kept = strnlen(joined, sizeof err->message - 1);
    memcpy(err->message, joined, kept);
    err->message[kept] = '\0';
}

void pa_error_settle(pa_error *err, bool succeeded) {
    if (!succeeded)
        pa_error_set(err, PA_ERR_MEMORY, PA_NO_OFFSET, 0, "out of memory");
}
