/* The units of time and size that files name. */
#ifndef PA_FORMATS_UNIT_NAMES_H
#define PA_FORMATS_UNIT_NAMES_H

#include <stdbool.h>

typedef struct pa_unit {
    const char *base; /* "seconds", "bytes", or NULL for a count */
    bool is_time;
    double times, per; /* apart, because 1e-9 is no double but 1e9 is */
} pa_unit;

/* An unknown name, or NULL, is a count. */
pa_unit pa_unit_named(const char *name);

static inline double pa_in_base_unit(pa_unit unit, double value) {
    return value * unit.times / unit.per;
}

#endif
