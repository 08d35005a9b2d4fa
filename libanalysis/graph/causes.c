#include "graph/causes.h"

#include "model/provenance.h"

static bool starts_with_any(pa_slice text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (pa_slice_starts(text, prefixes[i]))
            return true;
    return false;
}

bool pa_is_communication(const pa_function *function) {
    static const char *const prefixes[] = {"nccl", "rccl", "gloo:", "c10d::", "MPI_", "PMPI_"};
    pa_slice name = pa_slice_of(function->name);
    pa_slice_skip(&name, "void ");
    return starts_with_any(name, prefixes, PA_COUNT_OF(prefixes));
}

static bool is_own_code(const pa_function *function) {
    return function->role == PA_ROLE_CODE && function->file &&
           pa_provenance_of(function) == PA_CODE_OTHER;
}

/* As "ProfilerStep#3", "Optimizer.step#SGD.step" and "nccl:all_reduce". */
static bool is_framework_block(const pa_function *block) {
    return strchr(block->name, '#') || pa_slice_starts(pa_slice_of(block->name), "ProfilerStep") ||
           pa_is_communication(block);
}

static pa_cause step_into(pa_cause cause, const pa_function *functions, uint32_t id) {
    const pa_function *function = &functions[id];
    if (cause.innermost == PA_NONE && strcmp(function->name, PA_UNLINKED) == 0)
        return cause;
    cause.innermost = id;
    if (function->role == PA_ROLE_OPERATOR) {
        cause.inner_operator = id;
        if (cause.outer_operator == PA_NONE)
            cause.outer_operator = id;
    } else if (function->role == PA_ROLE_BLOCK) {
        bool is_own = !is_framework_block(function);
        if (is_own || cause.block == PA_NONE || is_framework_block(&functions[cause.block]))
            cause.block = id;
        if (is_own)
            cause.outer_operator = PA_NONE;
    } else if (is_own_code(function)) {
        cause.own_code = id;
        cause.outer_operator = PA_NONE;
    }
    return cause;
}

pa_cause *pa_find_causes(const pa_profile *profile, const pa_stacks *stacks, pa_arena *arena) {
    pa_cause *causes = pa_arena_array(arena, pa_cause, stacks->nodes.count + 1);
    if (!causes)
        return NULL;
    causes[PA_STACK_BASE] = (pa_cause){PA_NONE, PA_NONE, PA_NONE, PA_NONE, PA_NONE};
    for (uint32_t node = 1; node < stacks->nodes.count; node++)
        causes[node] = step_into(causes[stacks->nodes.items[node].parent], profile->functions.items,
                                 pa_stacks_frame_at(stacks, node).function);
    return causes;
}
