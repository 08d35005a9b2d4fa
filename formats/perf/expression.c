#include "perf/expression.h"

enum {
    DEEPEST = 16
};

static bool read_with_offset(const pa_perf_machine *machine, uint64_t number, uint64_t offset,
                             uint64_t *value) {
    if (!pa_perf_read_register(machine, number, value))
        return false;
    *value += offset;
    return true;
}

/* False if the step is not one that only gives a value, or if that value is unknown. */
static bool produce(const pa_perf_machine *machine, const Dwarf_Op *step, uint64_t *value) {
    unsigned atom = step->atom;
    if (atom == DW_OP_call_frame_cfa)
        *value = machine->frame_address;
    else if (atom == DW_OP_bregx)
        return read_with_offset(machine, step->number, step->number2, value);
    else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_with_offset(machine, atom - DW_OP_breg0, step->number, value);
    else if (atom == DW_OP_regx)
        return pa_perf_read_register(machine, step->number, value);
    else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = step->number;
    else
        return false;
    return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right) {
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

bool pa_perf_run_steps(pa_perf_machine *machine, pa_perf_expression expression, uint64_t *result,
                       bool *is_address) {
    uint64_t values[DEEPEST];
    size_t depth = 0;
    *is_address = true;
    for (size_t i = 0; i < expression.count; i++) {
        const Dwarf_Op *step = &expression.steps[i];
        *is_address = step->atom != DW_OP_stack_value && step->atom != DW_OP_regx;
        if (depth && step->atom == DW_OP_plus_uconst) {
            values[depth - 1] += step->number;
        } else if (depth && step->atom == DW_OP_deref) {
            if (!pa_perf_read_stack(machine, values[depth - 1], &values[depth - 1]))
                return false;
        } else if (depth < DEEPEST && produce(machine, step, &values[depth])) {
            depth++;
        } else if (depth > 1 && combine(step->atom, &values[depth - 2], values[depth - 1])) {
            depth--;
        } else if (step->atom != DW_OP_stack_value) {
            return false;
        }
    }
    if (depth)
        *result = values[depth - 1];
    return depth > 0;
}
