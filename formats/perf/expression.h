/* The DWARF expressions that unwind tables use, run on a copy of a thread's registers and stack. */
#ifndef PA_PERF_EXPRESSION_H
#define PA_PERF_EXPRESSION_H

#include <dwarf.h>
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

static inline bool pa_perf_read_stack(pa_perf_machine *machine, uint64_t address, uint64_t *value) {
    uint64_t offset = address - machine->stack_start;
    if (machine->stack.length < 8 || offset > machine->stack.length - 8) {
        machine->ran_off_stack = address >= machine->stack_start;
        return false;
    }
    *value = pa_perf_u64_at(machine->stack.at + offset, machine->big_endian);
    return true;
}

static inline bool pa_perf_read_register(const pa_perf_machine *machine, uint64_t number,
                                         uint64_t *value) {
    if (number >= PA_PERF_REGISTERS || !(machine->registers.known >> number & 1))
        return false;
    *value = machine->registers.values[number];
    return true;
}

bool pa_perf_run_steps(pa_perf_machine *machine, pa_perf_expression expression, uint64_t *result,
                       bool *is_address);

/* `is_address` is set to whether the result says where a value lies, rather than being it. Nearly
 * every expression is an offset from the frame address. */
static inline bool pa_perf_evaluate(pa_perf_machine *machine, pa_perf_expression expression,
                                    uint64_t *result, bool *is_address) {
    const Dwarf_Op *steps = expression.steps;
    if (expression.count != 2 || steps[0].atom != DW_OP_call_frame_cfa ||
        steps[1].atom != DW_OP_plus_uconst)
        return pa_perf_run_steps(machine, expression, result, is_address);
    *result = machine->frame_address + steps[1].number;
    *is_address = true;
    return true;
}

#endif
