#include "base/pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct pa_pattern {
    pcre2_code *code;
    pcre2_match_data *match;
};

enum {
    REASON_SIZE = 160
};

static const char *describe(int status, PCRE2_UCHAR reason[REASON_SIZE]) {
    pcre2_get_error_message(status, reason, REASON_SIZE);
    return (const char *)reason;
}

pa_pattern *pa_pattern_compile(const char *text, pa_error *err) {
    pa_pattern *pattern = calloc(1, sizeof *pattern);
    if (!pattern)
        return NULL;
    int status;
    PCRE2_SIZE offset;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &status, &offset, NULL);
    if (pattern->code) {
        /* Without JIT support the interpreter gives the same answers. */
        pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
        pattern->match = pcre2_match_data_create(1, NULL);
    } else if (status != PCRE2_ERROR_HEAP_FAILED) {
        PCRE2_UCHAR reason[REASON_SIZE];
        pa_error_set(err, PA_ERR_USAGE, PA_NO_OFFSET, 0, "bad pattern '%.600s' at offset %zu: %s",
                     text, offset, describe(status, reason));
    }
    if (pattern->match)
        return pattern;
    pa_pattern_free(pattern);
    return NULL;
}

void pa_pattern_free(pa_pattern *pattern) {
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern);
}

static int run(pa_pattern *pattern, pa_slice subject, uint32_t options) {
    return pcre2_match(pattern->code, (PCRE2_SPTR)subject.at, subject.length, 0, options,
                       pattern->match, NULL);
}

bool pa_pattern_search(pa_pattern *pattern, pa_slice subject, bool *found, pa_error *err) {
    int status = run(pattern, subject, 0);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT)
        status = run(pattern, subject, PCRE2_NO_JIT);
    *found = status >= 0;
    if (status >= 0 || status == PCRE2_ERROR_NOMATCH)
        return true;
    PCRE2_UCHAR reason[REASON_SIZE];
    return pa_fail(err, PA_ERR_LIMIT, "cannot match a pattern against '%.200s': %s", subject.at,
                   describe(status, reason));
}

bool pa_pattern_check(const char *text, pa_error *err) {
    pa_pattern *pattern = pa_pattern_compile(text, err);
    bool compiled = pattern != NULL;
    pa_pattern_free(pattern);
    return compiled;
}
