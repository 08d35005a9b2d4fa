#include "profrec/kernel_file.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int kernel_file_open(const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return length < (int)sizeof path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

void kernel_file_close(int file) {
    if (file >= 0)
        close(file);
}

const char *kernel_file_read(int file, char *buffer, size_t size) {
    ssize_t length = file < 0 ? -1 : pread(file, buffer, size - 1, 0);
    if (length < 0)
        return NULL;
    buffer[length] = '\0';
    return buffer;
}

const char *kernel_file_read_and_close(int file, char *buffer, size_t size) {
    const char *content = kernel_file_read(file, buffer, size);
    kernel_file_close(file);
    return content;
}

double next_number(const char **cursor) {
    const char *at = *cursor;
    while (at && (*at == ' ' || *at == '\t'))
        at++;
    if (!at || *at < '0' || *at > '9') {
        *cursor = NULL;
        return NAN;
    }
    uint64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    *cursor = at;
    return (double)number;
}

double first_number(const char *content) {
    return next_number(&content);
}

double keyed_number(const char *content, const char *key) {
    for (const char *at = content; at && (at = strstr(at, key)); at++)
        if (at == content || at[-1] == '\n')
            return first_number(at + strlen(key));
    return NAN;
}
