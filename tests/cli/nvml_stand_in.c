/* Stands in for libnvidia-ml.so.1. GPU 0 gives every figure. GPU 1 has only the older call for
 * memory, and no load or power. The variable NVML_CASE adds one kind of trouble. The tree's process
 * is the one whose pid is in the file gpu.pid. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The caller finds these functions with dlsym. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS = 0,
    NOT_SUPPORTED = 3,
    BUFFER_TOO_SMALL = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_LOST = 15,
    VERSION_MISMATCH = 18,
    WRONG_STRUCT_VERSION = 25
};

enum {
    MIB = 1 << 20,
    NO_SUCH_PID = 1 << 23,
    READINGS_UNTIL_LOST = 4
};

static unsigned devices[] = {0, 1};
static unsigned readings;

static bool is_case(const char *name) {
    const char *chosen = getenv("NVML_CASE");
    return chosen && strcmp(chosen, name) == 0;
}

static int status_of(const unsigned *device) {
    if (*device == 1)
        return NOT_SUPPORTED;
    return is_case("lost") && readings > READINGS_UNTIL_LOST ? GPU_LOST : SUCCESS;
}

static unsigned tree_pid(void) {
    char digits[16] = "";
    FILE *in = fopen("gpu.pid", "r");
    bool is_known = in && fgets(digits, sizeof digits, in);
    if (in)
        fclose(in);
    return is_known ? (unsigned)strtoul(digits, NULL, 10) : (unsigned)getpid();
}

int nvmlInit_v2(void) {
    return is_case("mismatch") ? VERSION_MISMATCH : is_case("no driver") ? DRIVER_NOT_LOADED : 0;
}

int nvmlShutdown(void) {
    return SUCCESS;
}

const char *nvmlErrorString(int status) {
    return status == VERSION_MISMATCH ? "Driver/library version mismatch" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = 2;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned **device) {
    *device = &devices[index];
    return SUCCESS;
}

int nvmlDeviceGetName(const unsigned *device, char *name, unsigned size) {
    snprintf(name, size, "Model %c", 'A' + *device);
    return SUCCESS;
}

/* Each call fills its result even when it fails, so that a caller who trusts that is caught. */
int nvmlDeviceGetUtilizationRates(const unsigned *device, unsigned rates[2]) {
    readings += *device == 0;
    rates[0] = status_of(device) ? 0 : 87;
    rates[1] = 12;
    return status_of(device);
}

int nvmlDeviceGetMemoryInfo(const unsigned *device, uint64_t sizes[3]) {
    sizes[0] = UINT64_C(8192) * MIB;
    sizes[1] = UINT64_C(7168) * MIB;
    sizes[2] = UINT64_C(1024) * MIB;
    return *device == 1 ? SUCCESS : status_of(device);
}

int nvmlDeviceGetMemoryInfo_v2(const unsigned *device, uint64_t words[5]) {
    uint32_t version;
    memcpy(&version, words, sizeof version);
    words[1] = UINT64_C(16384) * MIB;
    words[2] = UINT64_C(384) * MIB;
    words[3] = UINT64_C(10000) * MIB;
    words[4] = status_of(device) ? 0 : UINT64_C(6000) * MIB;
    return version == 0x02000028 ? status_of(device) : WRONG_STRUCT_VERSION;
}

int nvmlDeviceGetPowerUsage(const unsigned *device, unsigned *milliwatts) {
    *milliwatts = status_of(device) ? 0 : 215500;
    return status_of(device);
}

int nvmlDeviceGetEnforcedPowerLimit(const unsigned *device, unsigned *milliwatts) {
    *milliwatts = 300000;
    return status_of(device);
}

/* The tree's process comes last and holds 100 MiB on each GPU. The others are the recorder itself,
 * which is outside the tree. A crowded list grows once more after its length has been told. */
int nvmlDeviceGetComputeRunningProcesses_v3(const unsigned *device, unsigned *count,
                                            uint64_t (*entries)[3]) {
    static unsigned refusals;
    if (*device == 0 && status_of(device))
        return status_of(device);
    unsigned room = *count;
    *count = !is_case("crowded") ? 2 : refusals ? 200 : 50;
    if (room < *count) {
        refusals++;
        return BUFFER_TOO_SMALL;
    }
    for (unsigned i = 0; i < *count; i++) {
        uint32_t pid = i + 1 == *count ? tree_pid() : (uint32_t)getpid();
        if (is_case("host pids"))
            pid = NO_SUCH_PID + i;
        memcpy(entries[i], &pid, sizeof pid);
        entries[i][1] = is_case("no sizes") ? UINT64_MAX : UINT64_C(100) * MIB;
    }
    return SUCCESS;
}
