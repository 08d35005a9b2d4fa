/* From a calendar's date to nanoseconds since 1970. */
#ifndef PA_FORMATS_LOCAL_TIME_H
#define PA_FORMATS_LOCAL_TIME_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define PA_SECOND INT64_C(1000000000)

/* Reads the date in the local zone. Of an hour that the end of summer time repeats, it takes the
 * first pass that is not before `earliest`. False if the date is impossible or out of range. */
bool pa_local_time(struct tm date, int64_t earliest, int64_t *time);

/* The same in UTC. */
bool pa_universal_time(struct tm date, int64_t *time);

#endif
