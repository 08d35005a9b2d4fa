#include "profrec/gpus.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/tool.h"

static const double LISTING_SHARE = 0.005;

static meter open_meter(pa_trace *trace, const gpu *each, const char *figure, const char *unit,
                        double capacity) {
    char index[16];
    char name[32];
    snprintf(index, sizeof index, "%u", each->index);
    snprintf(name, sizeof name, "gpu%u.%s", each->index, figure);
    const pa_trace_series_options subject = {
        .device = index, .process_name = *each->device.name ? each->device.name : NULL};
    return meter_open(trace, &subject, name, unit, capacity);
}

gpus gpus_open(pa_trace *trace, const pa_trace_series_options *subject) {
    gpus self = {.library = nvml_open()};
    unsigned count = self.library ? nvml_device_count(self.library) : 0;
    self.each = tool_alloc(count, sizeof *self.each);
    for (unsigned index = 0; index < count; index++) {
        gpu found = {.index = index, .device = nvml_find_device(self.library, index)};
        if (!found.device.handle)
            continue;
        double total = nvml_read(self.library, &found.device).memory_total;
        found.load = open_meter(trace, &found, "load", "percent", 100);
        found.memory = open_meter(trace, &found, "memory", "bytes", total);
        found.power = open_meter(trace, &found, "power", "watts", found.device.power_limit);
        self.each[self.count++] = found;
    }
    if (subject && self.count)
        self.tree_memory = meter_open(trace, subject, "process.gpu_memory", "bytes", NAN);
    return self;
}

static bool exists_here(pid_t pid) {
    return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
}

/* In a container the driver may list the host's pids. Then any of them could be the tree's. */
static double read_tree_memory(gpus *self, const tree *processes) {
    double bytes = 0;
    bool found_member = false, found_stranger = false;
    for (size_t i = 0; i < self->count; i++) {
        size_t count;
        const nvml_process *users =
            nvml_list_processes(self->library, &self->each[i].device, &count);
        if (!users)
            return NAN;
        for (const nvml_process *user = users; user < users + count; user++) {
            if (tree_has(processes, (pid_t)user->pid)) {
                bytes += user->bytes == UINT64_MAX ? NAN : (double)user->bytes;
                found_member = true;
            } else {
                found_stranger = found_stranger || !exists_here((pid_t)user->pid);
            }
        }
    }
    return found_stranger && !found_member ? NAN : bytes;
}

void gpus_sample(gpus *self, const tree *processes, moment now) {
    for (size_t i = 0; i < self->count; i++) {
        gpu *each = &self->each[i];
        nvml_figures figures = nvml_read(self->library, &each->device);
        meter_level(&each->load, now, figures.load);
        meter_level(&each->memory, now, figures.memory_used);
        meter_level(&each->power, now, figures.power);
    }
    if (self->tree_memory.series &&
        (now.is_last || pace_allows(&self->listing, now, 0, LISTING_SHARE))) {
        pace_begin(&self->listing, now);
        meter_level(&self->tree_memory, now, read_tree_memory(self, processes));
        pace_end(&self->listing);
    }
}

void gpus_close(gpus *self) {
    if (self->library)
        nvml_close(self->library);
    free(self->each);
}
