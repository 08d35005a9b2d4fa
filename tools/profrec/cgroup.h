/* The version 2 control group that holds what is recorded. */
#ifndef PROFREC_CGROUP_H
#define PROFREC_CGROUP_H

#include "profrec/meter.h"
#include "profrec/settings.h"

typedef struct cgroup {
    double cores, memory_limit; /* the tightest limits of it and its ancestors, or NaN */
    double period;              /* of the CPU quota, in nanoseconds */
    int cpu_stat, quota_stat, memory_current, memory_stat, memory_events;
    double kills_before;
    meter cpu, throttled, memory, kills;
} cgroup;

/* Finds the limits even where the monitor is off. Without a group it records nothing. */
cgroup cgroup_open(pa_trace *trace, const settings *chosen);
void cgroup_sample(cgroup *self, moment now);
void cgroup_close(cgroup *self);

#endif
