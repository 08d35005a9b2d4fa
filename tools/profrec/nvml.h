/* NVIDIA's management library, loaded at run time. A figure that it does not give is NaN. */
#ifndef PROFREC_NVML_H
#define PROFREC_NVML_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct nvml nvml;

typedef struct nvml_device {
    void *handle; /* NULL if the device is out of reach */
    char name[96];
    double power_limit; /* watts */
    bool is_lost;
} nvml_device;

typedef struct nvml_figures {
    double load, memory_used, memory_total, power; /* percent, bytes and watts */
} nvml_figures;

/* Laid out as the library's own. */
typedef struct nvml_process {
    uint32_t pid;
    uint64_t bytes; /* UINT64_MAX where unknown */
    uint32_t instance_ids[2];
} nvml_process;

/* NULL without a driver. If there is one that does not work, it says so. */
nvml *nvml_open(void);
void nvml_close(nvml *self);

unsigned nvml_device_count(const nvml *self);
nvml_device nvml_find_device(const nvml *self, unsigned index);
nvml_figures nvml_read(const nvml *self, nvml_device *device);

/* The compute processes, until the next call; NULL where they cannot be listed. */
const nvml_process *nvml_list_processes(nvml *self, const nvml_device *device, size_t *count);

#endif
