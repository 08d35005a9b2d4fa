#include "time_monitor/stamp.h"

#include <time.h>

#include "model/spans.h"

#define SECOND INT64_C(1000000000)

bool pa_looks_like_stamp(const char *text) {
    static const char shape[] = "0000-00-00 00:00:00";
    for (size_t i = 0; i < PA_STAMP_LENGTH; i++)
        if (shape[i] == '0' ? !pa_is_digit(text[i]) : text[i] != shape[i])
            return false;
    return true;
}

static int two_digits(const char *text) {
    return (text[0] - '0') * 10 + (text[1] - '0');
}

/* -1 if out of range. `is_dst` is as in struct tm; unless it is -1, the zone must agree. */
static int64_t to_time(struct tm date, int is_dst) {
    int day = date.tm_mday;
    date.tm_isdst = is_dst;
    time_t seconds = mktime(&date);
    bool agrees = is_dst < 0 ? date.tm_mday == day : (date.tm_isdst > 0) == is_dst;
    return agrees && seconds >= 0 && seconds < PA_FURTHEST_TIME / SECOND ? seconds * SECOND : -1;
}

bool pa_stamp_advance(pa_stamp *stamp, const char *text) {
    if (memcmp(stamp->text, text, PA_STAMP_LENGTH) == 0)
        return true;
    struct tm date = {.tm_year = two_digits(text) * 100 + two_digits(text + 2) - 1900,
                      .tm_mon = two_digits(text + 5) - 1,
                      .tm_mday = two_digits(text + 8),
                      .tm_hour = two_digits(text + 11),
                      .tm_min = two_digits(text + 14),
                      .tm_sec = two_digits(text + 17)};
    int64_t time = to_time(date, -1);
    if (time < 0 || date.tm_mon < 0 || date.tm_mon > 11 || date.tm_min > 59 || date.tm_sec > 60)
        return false;
    struct tm local;
    for (int is_dst = 0; is_dst < 2; is_dst++) {
        /* Only a time near a change of the clocks can have a second reading. */
        time_t near = (time_t)(time / SECOND + (is_dst ? -3600 : 3600));
        if (!localtime_r(&near, &local) || (local.tm_isdst > 0) != is_dst)
            continue;
        int64_t other = to_time(date, is_dst);
        if (other >= stamp->time && (other < time || time < stamp->time))
            time = other;
    }
    memcpy(stamp->text, text, PA_STAMP_LENGTH);
    stamp->time = time;
    return true;
}
