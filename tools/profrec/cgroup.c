#include "profrec/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "profrec/kernel_file.h"
#include "profrec/machine.h"

typedef struct location {
    char folder[PATH_MAX];
    size_t mount_length; /* of the part that is the topmost group in sight */
} location;

static FILE *stream_of(int file) {
    return file < 0 ? NULL : tool_check_memory(fdopen(file, "r"));
}

/* The group's path within the hierarchy, which the caller frees, or NULL. */
static char *read_membership(const settings *chosen) {
    FILE *in =
        stream_of(chosen->pid ? kernel_file_open("%s/proc/%d/cgroup", chosen->sysroot, chosen->pid)
                              : kernel_file_open("%s/proc/self/cgroup", chosen->sysroot));
    char *line = NULL;
    char *path = NULL;
    size_t size = 0;
    while (in && !path && getline(&line, &size, in) > 0)
        if (strncmp(line, "0::/", 4) == 0)
            path = tool_check_memory(strndup(line + 3, strcspn(line + 3, "\n")));
    free(line);
    if (in)
        fclose(in);
    return path;
}

/* mountinfo writes a space as \040. */
static void unescape(char *path) {
    for (const char *from = path; *from; path++) {
        bool escaped = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *path =
            (char)(escaped ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + from[3] - '0' : *from);
        from += escaped ? 4 : 1;
    }
    *path = '\0';
}

/* A container may have mounted only a part of the hierarchy, which `root` names. */
static bool locate_in_mount(char *line, const char *sysroot, const char *path, location *out) {
    enum {
        ROOT = 3,
        MOUNT_POINT,
        FIELD_COUNT
    };
    if (!strstr(line, " - cgroup2 "))
        return false;
    char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    unescape(fields[ROOT]);
    unescape(fields[MOUNT_POINT]);
    size_t shared = strcmp(fields[ROOT], "/") == 0 ? 0 : strlen(fields[ROOT]);
    if (strncmp(path, fields[ROOT], shared) != 0 || (path[shared] && path[shared] != '/'))
        return false;
    const char *below = strcmp(path + shared, "/") == 0 ? "" : path + shared;
    out->mount_length = strlen(sysroot) + strlen(fields[MOUNT_POINT]);
    int length = snprintf(out->folder, PATH_MAX, "%s%s%s", sysroot, fields[MOUNT_POINT], below);
    return length < PATH_MAX && strncmp(below, "/..", 3) != 0;
}

/* The hierarchy's true root is the machine over again. It alone has no cgroup.type. */
static bool is_proper_group(const location *group) {
    int type = kernel_file_open("%s/cgroup.type", group->folder);
    kernel_file_close(type);
    return type >= 0;
}

static bool locate(const settings *chosen, location *out) {
    char *path = read_membership(chosen);
    char *line = NULL;
    FILE *in = path ? stream_of(kernel_file_open("%s/proc/self/mountinfo", chosen->sysroot)) : NULL;
    size_t size = 0;
    bool found = false;
    while (in && !found && getline(&line, &size, in) > 0)
        found = locate_in_mount(line, chosen->sysroot, path, out) && is_proper_group(out);
    free(line);
    free(path);
    if (in)
        fclose(in);
    return found;
}

/* Throttling is counted in the group that has the quota. "max" reads as NaN. */
static void read_limits(cgroup *self, location group) {
    char buffer[KERNEL_FILE_SIZE];
    for (;;) {
        const char *limit = kernel_file_read_and_close(kernel_file_open("%s/cpu.max", group.folder),
                                                       buffer, sizeof buffer);
        double quota = next_number(&limit);
        double period = next_number(&limit);
        if (quota > 0 && period > 0 && !(quota / period >= self->cores)) {
            self->cores = quota / period;
            self->period = period * 1000;
            kernel_file_close(self->quota_stat);
            self->quota_stat = kernel_file_open("%s/cpu.stat", group.folder);
        }
        limit = kernel_file_read_and_close(kernel_file_open("%s/memory.max", group.folder), buffer,
                                           sizeof buffer);
        self->memory_limit = fmin(self->memory_limit, first_number(limit));
        char *last_slash = strrchr(group.folder + group.mount_length, '/');
        if (!last_slash)
            return;
        *last_slash = '\0';
    }
}

static void open_meters(cgroup *self, pa_trace *trace, const char *folder, pid_t pid) {
    self->cpu_stat = kernel_file_open("%s/cpu.stat", folder);
    self->memory_current = kernel_file_open("%s/memory.current", folder);
    self->memory_stat = kernel_file_open("%s/memory.stat", folder);
    self->memory_events = kernel_file_open("%s/memory.events", folder);
    double capacity = 100 * fmin(self->cores, allowed_cores(pid));
    if (self->cpu_stat >= 0)
        self->cpu = meter_open(trace, NULL, "cgroup.cpu", "percent", capacity);
    self->cpu.scale = 100 / 1e6;
    if (self->quota_stat >= 0)
        self->throttled = meter_open(trace, NULL, "cgroup.throttled", "percent", 100);
    if (self->memory_current >= 0)
        self->memory = meter_open(trace, NULL, "cgroup.memory", "bytes", self->memory_limit);
    if (self->memory_events >= 0)
        self->kills = meter_open(trace, NULL, "cgroup.oom_kills", "count", NAN);
}

cgroup cgroup_open(pa_trace *trace, const settings *chosen) {
    cgroup self = {.cores = NAN,
                   .memory_limit = NAN,
                   .cpu_stat = -1,
                   .quota_stat = -1,
                   .memory_current = -1,
                   .memory_stat = -1,
                   .memory_events = -1,
                   .kills_before = NAN};
    location group;
    if (!locate(chosen, &group))
        return self;
    read_limits(&self, group);
    if (chosen->monitors & MONITOR_CGROUP)
        open_meters(&self, trace, group.folder, chosen->pid);
    return self;
}

/* Periods are counted only while the group runs, so a long time without one was not throttled. */
static void sample_throttling(cgroup *self, moment now) {
    char buffer[KERNEL_FILE_SIZE];
    const char *stat = kernel_file_read(self->quota_stat, buffer, sizeof buffer);
    bool is_idle = (double)(now.time - self->throttled.latest.time) > 2 * self->period;
    meter_share(&self->throttled, now, keyed_number(stat, "nr_throttled "),
                keyed_number(stat, "nr_periods "), is_idle ? 0 : 1);
}

/* The kernel drops inactive page cache before it lets the limit bite, so that does not count. */
static double working_set(const cgroup *self) {
    char buffer[KERNEL_FILE_SIZE];
    double used = first_number(kernel_file_read(self->memory_current, buffer, sizeof buffer));
    const char *stat = kernel_file_read(self->memory_stat, buffer, sizeof buffer);
    double cache = keyed_number(stat, "inactive_file ");
    return isnan(cache) ? used : used - fmin(cache, used);
}

static void sample_kills(cgroup *self, moment now) {
    char buffer[KERNEL_FILE_SIZE];
    const char *events = kernel_file_read(self->memory_events, buffer, sizeof buffer);
    double kills = keyed_number(events, "oom_kill ");
    if (isnan(self->kills_before))
        self->kills_before = kills;
    /* A kill often ends the command, and would then be seen by the last sample alone. */
    if (now.is_last)
        meter_level(&self->kills, (moment){.time = now.time - 1}, kills - self->kills_before);
    meter_level(&self->kills, now, kills - self->kills_before);
}

void cgroup_sample(cgroup *self, moment now) {
    char buffer[KERNEL_FILE_SIZE];
    const char *stat = kernel_file_read(self->cpu_stat, buffer, sizeof buffer);
    meter_rate(&self->cpu, now, keyed_number(stat, "usage_usec "));
    if (self->throttled.series)
        sample_throttling(self, now);
    meter_level(&self->memory, now, working_set(self));
    sample_kills(self, now);
}

void cgroup_close(cgroup *self) {
    kernel_file_close(self->cpu_stat);
    kernel_file_close(self->quota_stat);
    kernel_file_close(self->memory_current);
    kernel_file_close(self->memory_stat);
    kernel_file_close(self->memory_events);
}
