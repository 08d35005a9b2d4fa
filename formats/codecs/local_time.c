#include "codecs/local_time.h"

#include <pthread.h>

#include "model/spans.h"

static bool is_in_range(int64_t seconds) {
    return seconds >= 0 && seconds < PA_FURTHEST_TIME / PA_SECOND;
}

static bool is_possible(struct tm date) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = date.tm_year + 1900;
    bool leaps = date.tm_mon == 1 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return date.tm_mon >= 0 && date.tm_mon < 12 && date.tm_mday >= 1 &&
           date.tm_mday <= lengths[date.tm_mon] + leaps && date.tm_hour < 24 && date.tm_min < 60 &&
           date.tm_sec <= 60;
}

/* mktime reloads the zone under a lock of libc's, which ThreadSanitizer cannot see. */
static time_t make_time(struct tm *date) {
    static pthread_mutex_t zone_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&zone_lock);
    time_t seconds = mktime(date);
    pthread_mutex_unlock(&zone_lock);
    return seconds;
}

/* -1 if out of range. `is_dst` is as in struct tm; unless it is -1, the zone must agree. */
static int64_t to_time(struct tm date, int is_dst) {
    date.tm_isdst = is_dst;
    time_t seconds = make_time(&date);
    bool agrees = is_dst < 0 || (date.tm_isdst > 0) == is_dst;
    return agrees && is_in_range(seconds) ? seconds * PA_SECOND : -1;
}

bool pa_local_time(struct tm date, int64_t earliest, int64_t *time) {
    int64_t found = is_possible(date) ? to_time(date, -1) : -1;
    if (found < 0)
        return false;
    struct tm local;
    for (int is_dst = 0; is_dst < 2; is_dst++) {
        /* Only a time near a change of the clocks can have a second reading. */
        time_t near = (time_t)(found / PA_SECOND + (is_dst ? -3600 : 3600));
        if (!localtime_r(&near, &local) || (local.tm_isdst > 0) != is_dst)
            continue;
        int64_t other = to_time(date, is_dst);
        if (other >= 0 && other >= earliest && (other < found || found < earliest))
            found = other;
    }
    *time = found;
    return true;
}

bool pa_universal_time(struct tm date, int64_t *time) {
    if (!is_possible(date))
        return false;
    /* In years that begin in March, the leap day comes last. */
    int64_t year = date.tm_year + 1900 - (date.tm_mon < 2);
    int64_t month = (date.tm_mon + 10) % 12;
    int64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 +
                   date.tm_mday - 719469;
    int64_t seconds = ((days * 24 + date.tm_hour) * 60 + date.tm_min) * 60 + date.tm_sec;
    if (!is_in_range(seconds))
        return false;
    *time = seconds * PA_SECOND;
    return true;
}
