/* The DWARF expressions that unwind tables use, run on a copy of a thread's registers and stack. */
#ifndef PA_PERF_EXPRESSION_H
#define PA_PERF_EXPRESSION_H

#include <elfutils/libdw.h>

#include "perf/cursor.h"

enum {
    PA_PERF_REGISTERS = 33
};

typedef struct pa_perf_registers {
    uint64_t values[PA_PERF_REGISTERS]; /* by DWARF's numbers */
    uint64_t known;                     /* a bit for each */
} pa_perf_registers;

typedef struct pa_perf_machine {
    pa_perf_registers registers;
    uint64_t frame_address; /* the CFA */
    pa_slice stack;
    uint64_t stack_start;
    bool big_endian;
    bool ran_off_stack; /* a read failed because it lay beyond the copy */
} pa_perf_machine;

typedef struct pa_perf_expression {
    const Dwarf_Op *steps;
    size_t count;
} pa_perf_expression;

bool pa_perf_read_stack(pa_perf_machine *machine, uint64_t address, uint64_t *value);
bool pa_perf_read_register(const pa_perf_machine *machine, uint64_t number, uint64_t *value);

/* `is_address` is set to whether the result says where a value lies, rather than being it. */
bool pa_perf_evaluate(pa_perf_machine *machine, pa_perf_expression expression, uint64_t *result,
                      bool *is_address);

#endif
