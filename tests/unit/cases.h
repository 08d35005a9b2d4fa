/* The files under tests/fuzz/cases, which has a folder for each format. */
#ifndef TESTS_CASES_H
#define TESTS_CASES_H

#include <glob.h>
#include <stdio.h>

#include "base/slice.h"
#include "unit.h"

typedef void case_visitor(const char *path, pa_slice file, const char *format);

/* The block ends where the file does, so that a sanitizer sees an overrun. */
static inline void visit_case(const char *path, const char *format, case_visitor *visit) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0 && ftell(file) > 0);
    size_t length = (size_t)ftell(file);
    rewind(file);
    char *bytes = malloc(length);
    require(bytes && fread(bytes, 1, length, file) == length);
    fclose(file);
    visit(path, (pa_slice){bytes, length}, format);
    free(bytes);
}

/* Gives the number of files that fit `pattern`. The folder "any" is for no format in particular. */
static inline size_t visit_cases(const char *folder, const char *pattern, case_visitor *visit) {
    char paths[4096];
    snprintf(paths, sizeof paths, "%s/%s/%s", CASES, folder, pattern);
    glob_t found;
    if (glob(paths, 0, NULL, &found) != 0)
        return 0;
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++)
        visit_case(found.gl_pathv[i], strcmp(folder, "any") == 0 ? NULL : folder, visit);
    globfree(&found);
    return count;
}

#endif
