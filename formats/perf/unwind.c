#include "perf/unwind.h"

#include "perf/expression.h"

enum {
    MOST_FRAMES = 8192, /* as many return addresses as the largest copy of a stack holds */
    UNUSED = 0xFF,
};

typedef struct architecture {
    unsigned elf_machine;
    unsigned frame_pointer, stack_pointer, program_counter; /* by DWARF's numbers */
    uint64_t address_bits;              /* the others may hold a signature of the address */
    uint8_t numbers[PA_PERF_REGISTERS]; /* DWARF's, by the bit of perf's register mask */
} architecture;

static const architecture x86_64 = {
    EM_X86_64, 6, 7, 16, UINT64_MAX, {0,      3,      2,      1,      4,      5,      6,
                                      7,      16,     UNUSED, UNUSED, UNUSED, UNUSED, UNUSED,
                                      UNUSED, UNUSED, 8,      9,      10,     11,     12,
                                      13,     14,     15,     UNUSED, UNUSED, UNUSED, UNUSED,
                                      UNUSED, UNUSED, UNUSED, UNUSED, UNUSED}};

static const architecture arm64 = {
    EM_AARCH64, 29, 31, 32, (1ULL << 48) - 1, {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                               11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                               22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}};

typedef struct rule {
    unsigned number;
    pa_perf_expression expression;
} rule;

typedef enum method {
    BY_TABLE,
    BY_FRAME_POINTER, /* JIT compilers write no tables, but those that write maps keep it */
    BY_TRAMPOLINE,    /* of python -X perf: a frame of 16 bytes, with or without that pointer */
} method;

/* How to get from the registers at one location to those of its caller. */
typedef struct pa_perf_rules {
    method by;
    pa_perf_expression frame_address; /* empty where the location has no table */
    rule *saved;
    size_t saved_count;
    unsigned return_register;
    bool is_outermost, is_signal;
} rules;

static const rules no_rules = {.by = BY_TABLE};
static const rules jit_rules = {.by = BY_FRAME_POINTER};
static const rules trampoline_rules = {.by = BY_TRAMPOLINE};

/* A killed recorder names no architecture, but each has its usual set of registers. */
static const architecture *architecture_of(const pa_perf_recording *recording,
                                           const pa_perf_sample *sample) {
    const char *name = recording->architecture;
    uint64_t mask = sample->event->register_mask;
    if (!sample->is_64_bit)
        return NULL;
    if (name ? strcmp(name, "x86_64") == 0 : mask == 0xFF0FFF)
        return &x86_64;
    if (name ? strcmp(name, "aarch64") == 0 : (mask & ~(1ULL << 46)) == 0x1FFFFFFFF)
        return &arm64;
    return NULL;
}

static pa_perf_expression copy_expression(pa_arena *arena, const Dwarf_Op *steps, size_t count) {
    Dwarf_Op *copy = pa_arena_array(arena, Dwarf_Op, count);
    if (copy)
        memcpy(copy, steps, count * sizeof *copy);
    return (pa_perf_expression){copy, count};
}

/* A register without a rule is taken to keep its value: compilers list only what they save. */
static const rules *copy_rules(pa_arena *arena, Dwarf_Frame *frame, const architecture *cpu) {
    rules found = {0};
    rule saved[PA_PERF_REGISTERS];
    Dwarf_Op *steps;
    size_t count;
    found.return_register = (unsigned)dwarf_frame_info(frame, NULL, NULL, &found.is_signal);
    if (found.return_register > cpu->program_counter ||
        dwarf_frame_cfa(frame, &steps, &count) != 0 || count == 0)
        return &no_rules;
    found.frame_address = copy_expression(arena, steps, count);
    for (unsigned number = 0; number <= cpu->program_counter; number++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(frame, (int)number, room, &steps, &count) != 0)
            return &no_rules;
        if (count)
            saved[found.saved_count++] = (rule){number, copy_expression(arena, steps, count)};
        else if (number == found.return_register)
            found.is_outermost = steps != NULL;
    }
    rules *kept = pa_arena_array(arena, rules, 1);
    found.saved = pa_arena_array(arena, rule, found.saved_count + 1);
    if (arena->failed)
        return NULL;
    memcpy(found.saved, saved, found.saved_count * sizeof *saved);
    *kept = found;
    return kept;
}

static const rules *look_up_rules(pa_arena *arena, const pa_perf_location *location,
                                  const architecture *cpu) {
    pa_perf_binary *binary = &location->object->binary;
    uint64_t address;
    GElf_Ehdr header;
    Dwarf_Frame *frame;
    if (!pa_perf_binary_address(binary, location->offset - location->is_return, &address) ||
        !gelf_getehdr(binary->elf, &header) || header.e_machine != cpu->elf_machine ||
        (dwarf_cfi_addrframe(binary->exception_frames, address, &frame) != 0 &&
         dwarf_cfi_addrframe(dwarf_getcfi(pa_perf_binary_dwarf(binary)), address, &frame) != 0))
        return &no_rules;
    const rules *found = copy_rules(arena, frame, cpu);
    free(frame);
    return found;
}

static const rules *choose_rules(pa_perf_unwinder *unwinder, uint32_t id, const architecture *cpu) {
    const pa_perf_locations *locations = unwinder->locations;
    const pa_perf_location *location = &locations->list.items[id];
    if (location->object->kind != PA_PERF_JIT)
        return look_up_rules(&unwinder->arena, location, cpu);
    if (!pa_slice_starts(pa_slice_of(pa_perf_function_of(locations, id)->name), "py::"))
        return &jit_rules;
    return location->is_return ? &trampoline_rules : &no_rules;
}

/* NULL on failure. */
static const rules *rules_of(pa_perf_unwinder *unwinder, uint32_t location,
                             const architecture *cpu) {
    if (!pa_array_extend_to(&unwinder->rules, (size_t)location + 1))
        return NULL;
    const rules **kept = &unwinder->rules.items[location];
    if (!*kept)
        *kept = choose_rules(unwinder, location, cpu);
    return *kept;
}

static void set_register(pa_perf_registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= 1ULL << number;
}

static bool step_by_rules(pa_perf_machine *machine, const rules *table, const architecture *cpu) {
    bool is_address;
    if (!pa_perf_evaluate(machine, table->frame_address, &machine->frame_address, &is_address))
        return false;
    /* All rules speak of this frame's registers, so none may change until all are evaluated. */
    struct {
        unsigned number;
        uint64_t value;
    } restored[PA_PERF_REGISTERS];
    size_t count = 0;
    uint64_t lost = 0;
    for (const rule *saved = table->saved; saved < table->saved + table->saved_count; saved++) {
        uint64_t *value = &restored[count].value;
        bool found = pa_perf_evaluate(machine, saved->expression, value, &is_address);
        /* In an epilogue the table still points at slots that were popped, below the copy. */
        if (found && is_address && *value < machine->stack_start)
            continue;
        if (found && (!is_address || pa_perf_read_stack(machine, *value, value)))
            restored[count++].number = saved->number;
        else
            lost |= 1ULL << saved->number;
    }
    set_register(&machine->registers, cpu->stack_pointer, machine->frame_address);
    for (size_t i = 0; i < count; i++)
        set_register(&machine->registers, restored[i].number, restored[i].value);
    machine->registers.known &= ~lost;
    return pa_perf_read_register(machine, table->return_register,
                                 &machine->registers.values[cpu->program_counter]);
}

static bool step_by_frame_pointer(pa_perf_machine *machine, const architecture *cpu) {
    uint64_t *values = machine->registers.values;
    uint64_t frame;
    if (!pa_perf_read_register(machine, cpu->frame_pointer, &frame) ||
        frame < values[cpu->stack_pointer])
        return false;
    values[cpu->stack_pointer] = frame + 16;
    return pa_perf_read_stack(machine, frame, &values[cpu->frame_pointer]) &&
           pa_perf_read_stack(machine, frame + 8, &values[cpu->program_counter]);
}

static bool step_over_trampoline(pa_perf_machine *machine, const architecture *cpu) {
    uint64_t *values = machine->registers.values;
    if (values[cpu->frame_pointer] == values[cpu->stack_pointer])
        return step_by_frame_pointer(machine, cpu);
    values[cpu->stack_pointer] += 16;
    return pa_perf_read_stack(machine, values[cpu->stack_pointer] - 8,
                              &values[cpu->program_counter]);
}

static bool load_machine(pa_perf_machine *machine, const pa_perf_sample *sample,
                         const architecture *cpu) {
    *machine =
        (pa_perf_machine){.stack = sample->stack, .big_endian = sample->registers.big_endian};
    pa_perf_cursor stored = sample->registers;
    for (unsigned bit = 0; bit < PA_PERF_REGISTERS; bit++) {
        if (!(sample->event->register_mask >> bit & 1))
            continue;
        uint64_t value = pa_perf_u64(&stored);
        if (cpu->numbers[bit] != UNUSED)
            set_register(&machine->registers, cpu->numbers[bit], value);
    }
    return pa_perf_read_register(machine, cpu->stack_pointer, &machine->stack_start) &&
           machine->registers.known >> cpu->program_counter & 1;
}

/* Moves to the caller's frame, or says why there is none. */
static bool step(pa_perf_machine *machine, const rules *table, const architecture *cpu,
                 pa_perf_ending *ending) {
    uint64_t *values = machine->registers.values;
    uint64_t stack_pointer = values[cpu->stack_pointer];
    uint64_t program_counter = values[cpu->program_counter];
    machine->ran_off_stack = false;
    bool moved = table->by == BY_TABLE ? !table->is_outermost && step_by_rules(machine, table, cpu)
                 : table->by == BY_FRAME_POINTER ? step_by_frame_pointer(machine, cpu)
                                                 : step_over_trampoline(machine, cpu);
    values[cpu->program_counter] &= cpu->address_bits;
    if (table->is_outermost || (moved && values[cpu->program_counter] == 0)) {
        *ending = PA_PERF_WHOLE;
        return false;
    }
    *ending = !moved && machine->ran_off_stack ? PA_PERF_STACK_LIMIT : PA_PERF_NO_RULES;
    return moved && (values[cpu->stack_pointer] != stack_pointer ||
                     values[cpu->program_counter] != program_counter);
}

bool pa_perf_unwind(pa_perf_unwinder *unwinder, const pa_perf_sample *sample,
                    const pa_perf_space *space, pa_ids *stack, pa_perf_ending *ending) {
    pa_perf_locations *locations = unwinder->locations;
    const architecture *cpu = architecture_of(locations->processes->objects->recording, sample);
    pa_perf_machine machine;
    *ending = PA_PERF_NO_RULES;
    if (!cpu || !load_machine(&machine, sample, cpu))
        return true;
    pa_perf_address_kind kind = PA_PERF_EXACT_ADDRESS;
    for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
        uint32_t location =
            pa_perf_locate(locations, space, machine.registers.values[cpu->program_counter], kind);
        const rules *table = location == PA_NONE ? NULL : rules_of(unwinder, location, cpu);
        if (!table)
            return false;
        if (depth > 0 && locations->list.items[location].object->kind == PA_PERF_NOWHERE)
            break;
        if (!pa_array_push(stack, location))
            return false;
        if (!step(&machine, table, cpu, ending))
            break;
        kind = table->is_signal ? PA_PERF_EXACT_ADDRESS : PA_PERF_RETURN_ADDRESS;
    }
    if (*ending == PA_PERF_STACK_LIMIT && !sample->stack_filled)
        *ending = PA_PERF_NO_RULES;
    return true;
}

void pa_perf_unwinder_free(pa_perf_unwinder *unwinder) {
    pa_array_free(&unwinder->rules);
    pa_arena_free(&unwinder->arena);
}
