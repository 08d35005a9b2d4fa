/* The log's time stamps: "YYYY-MM-DD HH:MM:SS" in local time. */
#ifndef PA_FORMATS_TIME_MONITOR_STAMP_H
#define PA_FORMATS_TIME_MONITOR_STAMP_H

#include <stdint.h>

#include "base/slice.h"

enum {
    PA_MONITOR_STAMP_LENGTH = 19
};

/* The last stamp that was read. Zero it at the start of a run. */
typedef struct pa_monitor_stamp {
    char text[PA_MONITOR_STAMP_LENGTH];
    int64_t time; /* in nanoseconds from 1970 */
} pa_monitor_stamp;

/* Whether PA_MONITOR_STAMP_LENGTH bytes have the shape of a stamp. */
bool pa_monitor_looks_like_stamp(const char *text);

/* Moves on to a text of that shape. Of an hour that the end of summer time repeats, it takes the
 * first pass that is not in the past. False, with no change, if the date is impossible. */
bool pa_monitor_advance_stamp(pa_monitor_stamp *stamp, const char *text);

#endif
