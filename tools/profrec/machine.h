/* The machine's CPU, cores and memory. */
#ifndef PROFREC_MACHINE_H
#define PROFREC_MACHINE_H

#include "profrec/meter.h"
#include "profrec/settings.h"

typedef struct machine machine;

machine *machine_open(pa_trace *trace, const settings *chosen);
void machine_sample(machine *self, moment now);
void machine_close(machine *self);
double machine_peak_memory(const machine *self);

/* The number of cores on which a process may run; 0 is this one. */
double allowed_cores(pid_t pid);

#endif
