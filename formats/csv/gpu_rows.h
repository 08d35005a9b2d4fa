/* Which GPU each row of an nvidia-smi log is about. */
#ifndef PA_FORMATS_CSV_GPU_ROWS_H
#define PA_FORMATS_CSV_GPU_ROWS_H

#include "csv/log.h"

#define PA_GPU_IDENTITIES "uuid|gpu_uuid|pci.bus_id|gpu_bus_id|serial|gpu_serial"

/* Sets the log's sources. `index` is the column that numbers the GPUs, if any does. */
bool pa_assign_gpus(pa_log *log, uint32_t *index);

bool pa_parse_gpu_index(pa_slice cell, uint64_t *index);

#endif
