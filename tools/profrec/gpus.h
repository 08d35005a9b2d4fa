/* The series of each GPU, and the process tree's share of their memory. */
#ifndef PROFREC_GPUS_H
#define PROFREC_GPUS_H

#include "profrec/nvml.h"
#include "profrec/tree.h"

typedef struct gpu {
    unsigned index;
    nvml_device device;
    meter load, memory, power;
} gpu;

/* Zeroed, it records nothing. */
typedef struct gpus {
    nvml *library;
    gpu *each;
    size_t count;
    meter tree_memory;
    pace listing;
} gpus;

/* `subject` is the process tree, or NULL where that is not recorded. */
gpus gpus_open(pa_trace *trace, const pa_trace_series_options *subject);
void gpus_sample(gpus *self, const tree *processes, moment now);
void gpus_close(gpus *self);

#endif
