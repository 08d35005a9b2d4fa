#include "profrec/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/tool.h"

enum {
    SUCCESS = 0,
    BUFFER_TOO_SMALL = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_LOST = 15
};

enum {
    MEMORY_V2 = 0x02000028,
    SPARE_PROCESSES = 16,
    MOST_PROCESSES = 1 << 16,
    MOST_ATTEMPTS = 4
};

typedef struct utilization {
    unsigned gpu, memory;
} utilization;

typedef struct memory_v1 {
    uint64_t total, free, used; /* used includes the driver's reserve */
} memory_v1;

typedef struct memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
} memory_v2;

/* Any function but the first four may be missing from an older driver. */
struct nvml {
    void *library;
    int (*init)(void);
    int (*shutdown)(void);
    int (*get_count)(unsigned *);
    int (*get_handle)(unsigned, void **);
    const char *(*error_string)(int);
    int (*get_name)(void *, char *, unsigned);
    int (*get_utilization)(void *, utilization *);
    int (*get_memory_v1)(void *, memory_v1 *);
    int (*get_memory_v2)(void *, memory_v2 *);
    int (*get_power)(void *, unsigned *);
    int (*get_power_limit)(void *, unsigned *);
    int (*get_processes)(void *, unsigned *, nvml_process *);
    nvml_process *processes;
    unsigned process_capacity;
};

/* ISO C has no cast from dlsym's result to a function pointer. */
static bool look_up(const nvml *self, const char *name, void *function) {
    void *symbol = dlsym(self->library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol != NULL;
}

#define BIND(field, name) look_up(self, name, (void *)&self->field)

static bool bind_all(nvml *self) {
    BIND(error_string, "nvmlErrorString");
    BIND(get_name, "nvmlDeviceGetName");
    BIND(get_utilization, "nvmlDeviceGetUtilizationRates");
    BIND(get_memory_v1, "nvmlDeviceGetMemoryInfo");
    BIND(get_memory_v2, "nvmlDeviceGetMemoryInfo_v2");
    BIND(get_power, "nvmlDeviceGetPowerUsage");
    BIND(get_power_limit, "nvmlDeviceGetEnforcedPowerLimit");
    if (!BIND(get_processes, "nvmlDeviceGetComputeRunningProcesses_v3"))
        BIND(get_processes, "nvmlDeviceGetComputeRunningProcesses_v2");
    return BIND(init, "nvmlInit_v2") && BIND(shutdown, "nvmlShutdown") &&
           BIND(get_count, "nvmlDeviceGetCount_v2") &&
           BIND(get_handle, "nvmlDeviceGetHandleByIndex_v2");
}

nvml *nvml_open(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return NULL;
    nvml *self = tool_alloc(1, sizeof *self);
    self->library = library;
    int status = bind_all(self) ? self->init() : DRIVER_NOT_LOADED;
    if (status == SUCCESS) {
        self->process_capacity = SPARE_PROCESSES;
        self->processes = tool_alloc(self->process_capacity, sizeof *self->processes);
        return self;
    }
    if (status != DRIVER_NOT_LOADED)
        tool_say("no GPU is recorded, because NVML failed to start: %s (status %d)",
                 self->error_string ? self->error_string(status) : "unknown error", status);
    dlclose(library);
    free(self);
    return NULL;
}

void nvml_close(nvml *self) {
    self->shutdown();
    dlclose(self->library);
    free(self->processes);
    free(self);
}

unsigned nvml_device_count(const nvml *self) {
    unsigned count = 0;
    return self->get_count(&count) == SUCCESS ? count : 0;
}

static bool succeeded(nvml_device *device, int status) {
    device->is_lost |= status == GPU_LOST;
    return status == SUCCESS;
}

static double read_watts(int (*get)(void *, unsigned *), nvml_device *device) {
    unsigned milliwatts;
    return get && succeeded(device, get(device->handle, &milliwatts)) ? milliwatts / 1e3 : NAN;
}

nvml_device nvml_find_device(const nvml *self, unsigned index) {
    nvml_device device = {0};
    if (self->get_handle(index, &device.handle) != SUCCESS)
        return (nvml_device){0};
    if (!self->get_name ||
        self->get_name(device.handle, device.name, sizeof device.name - 1) != SUCCESS)
        device.name[0] = '\0';
    device.power_limit = read_watts(self->get_power_limit, &device);
    return device;
}

nvml_figures nvml_read(const nvml *self, nvml_device *device) {
    nvml_figures figures = {NAN, NAN, NAN, read_watts(self->get_power, device)};
    utilization busy;
    if (self->get_utilization && succeeded(device, self->get_utilization(device->handle, &busy)))
        figures.load = busy.gpu;
    memory_v2 newer = {.version = MEMORY_V2};
    memory_v1 older;
    if (self->get_memory_v2 && succeeded(device, self->get_memory_v2(device->handle, &newer))) {
        figures.memory_used = (double)newer.used;
        figures.memory_total = (double)newer.total;
    } else if (self->get_memory_v1 &&
               succeeded(device, self->get_memory_v1(device->handle, &older))) {
        figures.memory_used = (double)older.used;
        figures.memory_total = (double)older.total;
    }
    return figures;
}

/* The list can grow between the call that gives its length and the next. */
const nvml_process *nvml_list_processes(nvml *self, const nvml_device *device, size_t *count) {
    for (int attempt = 0; self->get_processes && attempt < MOST_ATTEMPTS; attempt++) {
        unsigned length = self->process_capacity;
        int status = self->get_processes(device->handle, &length, self->processes);
        if (status == SUCCESS && length <= self->process_capacity) {
            *count = length;
            return self->processes;
        }
        if (status != BUFFER_TOO_SMALL || length > MOST_PROCESSES)
            break;
        self->process_capacity = length + SPARE_PROCESSES;
        self->processes =
            tool_resize(self->processes, self->process_capacity, sizeof *self->processes);
    }
    return NULL;
}
