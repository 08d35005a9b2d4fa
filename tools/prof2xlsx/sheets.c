#include "prof2xlsx/sheets.h"

#include <string.h>
#include <strings.h>

/* clang-format off */
#define PLACE {"file", NULL}, {"line", NULL}, {"object", NULL}
#define CUMULATIVE {"cumulative", NULL}, {"cumulative%", NULL}
#define SPREAD {"median", NULL}, {"p95", "95th percentile"}, {"max", "Longest"}

static const column_choice function_columns[] = {
    {"name", "Function"}, {"self", NULL}, {"self%", NULL}, CUMULATIVE, {"calls", NULL}, PLACE, {0}};

static const column_choice tree_columns[] = {
    {"name", "Function"}, {"depth", NULL}, CUMULATIVE, {"self", NULL}, {"calls", NULL},
    {"recursive", NULL}, {"indirect", NULL}, PLACE, {0}};

static const column_choice inverted_columns[] = {
    {"name", "Function, then its callers"}, {"depth", NULL}, {"cumulative", "Self"},
    {"cumulative%", "Self share"}, {"self", ""}, {"calls", NULL}, {"recursive", NULL}, PLACE, {0}};

static const column_choice call_columns[] = {
    {"caller_name", "Caller"}, {"callee_name", "Callee"}, CUMULATIVE, {"self", NULL},
    {"calls", NULL}, {"caller_file", NULL}, {"callee_file", NULL}, {0}};

static const column_choice block_columns[] = {
    {"name", "Block"}, {"depth", NULL}, {"cumulative", NULL}, {"share", "Cumulative share"},
    {"cumulative%", ""}, {"self", NULL}, {"calls", NULL}, {"open", "Never finished"},
    {"failed", NULL}, SPREAD, {"mean_cpu", "Mean CPU"}, {"mean_gpu", "Mean GPU"},
    {"peak_memory", NULL}, {"memory_growth", NULL}, {0}};

static const column_choice tick_columns[] = {
    {"path", "Block"}, {"name", "Stretch"}, {"total", NULL}, {"share", NULL}, {"total%", ""},
    {"count", NULL}, SPREAD, {"open", "Never finished"}, {"id", ""}, {0}};

static const column_choice line_columns[] = {
    {"name", "Function"}, {"file", NULL}, {"line", NULL}, {"cost", NULL}, {"cost%", "Share"},
    {"cost_share", "Share of function"}, {"cumulative", NULL}, {"hits", NULL},
    {"cost_per_hit", "Per hit"}, {"source", NULL}, {"gpu_memory", "GPU memory"},
    {"gpu_memory_peak", "GPU memory peak"}, {"indent", ""}, {0}};

/* For the leaks view, and for the lines or functions of a profile that counts bytes. */
static const column_choice memory_columns[] = {
    {"name", "Function"}, {"bytes", "Never freed"}, {"bytes%", "Share"}, {"cost", "Size"},
    {"cost%", "Share"}, {"self", NULL}, {"self%", NULL}, {"count", "Allocations"},
    {"label", "Device"}, {"device", ""}, {"operator", NULL}, {"block", NULL},
    {"file", NULL}, {"line", NULL}, {"source", NULL}, {"indent", ""}, {0}};

static const column_choice gpu_columns[] = {
    {"label", "Device"}, {"device", ""}, {"window", NULL}, {"busy", NULL}, {"idle", NULL},
    {"idle_share", NULL}, {"computing", NULL}, {"communicating", NULL},
    {"exposed_communication", NULL}, {"copying", NULL}, {"exposed_copy", NULL}, {"events", NULL},
    {"host_window", NULL}, {"kernel", "Sum of kernels"}, {"communication", "Sum of collectives"},
    {"copy", "Sum of copies"}, {"memset", "Sum of memsets"}, {0}};

static const column_choice kernel_columns[] = {
    {"name", "Kernel"}, {"device_time", NULL}, {"share", NULL}, {"device_time%", ""},
    {"calls", NULL}, {"mean", NULL}, {"kind", NULL}, {"launcher", NULL}, {0}};

static const column_choice gap_columns[] = {
    {"label", "Device"}, {"device", ""}, {"start", NULL}, {"duration", "Idle"},
    {"state", "Cause"}, {"host", "The host was in"}, {"host_share", "Share of the gap"},
    {"block", NULL}, {"before", "Event before"}, {"after", "Event after"}, {0}};

static const column_choice group_columns[] = {
    {"name", "Function"}, {"spread", NULL}, {"slowest", NULL}, {"waiting", NULL}, {"least", NULL},
    {"median", NULL}, {"greatest", NULL}, {"cost:*", NULL}, {0}};

static const column_choice series_columns[] = {
    {"name", "Series"}, {"track", NULL}, {"unit", NULL}, {"mean", NULL}, {"min", NULL},
    {"max", NULL}, {"capacity", NULL}, {"count", "Values"}, {0}};

static const comparison compared_functions = {
    {{"function", "Function"}}, NULL, false,
    {{"Self", "self", "Each function's own cost."},
     {"Cumulative", "cumulative", "Each function's cost, with all that it calls."},
     {"Calls", "calls", "How often each function was called."}}};

static const comparison compared_calls = {
    {{"caller", "Caller"}, {"callee", "Callee"}}, NULL, false,
    {{"Callers and callees", "cumulative", "The cumulative cost of each callee under each caller."}}};

static const comparison compared_blocks = {
    {{"path", "Block"}}, NULL, true,
    {{"Blocks", "cumulative", "The total time of each block."},
     {"Block medians", "median", "The median time of one instance of each block."}}};

static const comparison compared_ticks = {
    {{"path", "Block"}, {"from", "From"}, {"to", "To"}}, "to_position", true,
    {{"Ticks", "total", "The total time between two ticks."}}};

static const comparison compared_lines = {
    {{"function", "Function"}, {"source", "Source"}}, NULL, false,
    {{"Lines", "cost", "The cost of each source line."}}};

static const comparison compared_memory = {
    {{"function", "Function"}, {"label", "Device"}, {"operator", "Operator"}, {"block", "Block"}},
    NULL, false,
    {{"Memory", "bytes", "The memory that was never freed."}}};

static const comparison compared_gpus = {
    {{"label", "Device"}}, NULL, true,
    {{"GPU busy", "busy", "The time in which a device ran anything."},
     {"GPU idle", "idle", "The rest of the time from its first event to its last."}}};

static const comparison compared_kernels = {
    {{"function", "Kernel"}}, "launcher", false,
    {{"Kernels", "device_time", "The summed duration of each kernel, copy and memset."}}};

static const comparison compared_series = {
    {{"name", "Series"}, {"unit", "Unit"}}, "track", true,
    {{"Mean utilization", "mean", "The mean of each series."},
     {"Peak utilization", "max", "The greatest value of each series."}}};

const sheet_kind sheet_kinds[SHEET_COUNT] = {
    [SHEET_SUMMARY] = {{"summary", "the source, totals, findings, warnings and a chart"},
                       "Summary", "summary", NULL, NULL},
    [SHEET_FUNCTIONS] = {{"functions", "a row for each function"},
                         "Functions", "flat", function_columns, &compared_functions},
    [SHEET_TREE] = {{"tree", "the call tree, whose rows fold"},
                    "Call tree", "tree", tree_columns, NULL},
    [SHEET_INVERTED] = {{"inverted", "the costliest functions and who causes them; only if named"},
                        "Inverted tree", "tree", inverted_columns, NULL},
    [SHEET_CALLS] = {{"calls", "a row for each caller and callee; filter by either"},
                     "Callers and callees", "edges", call_columns, &compared_calls},
    [SHEET_BLOCKS] = {{"blocks", "timed blocks as they nest"},
                      "Blocks", "blocks", block_columns, &compared_blocks},
    [SHEET_TICKS] = {{"ticks", "the stretches between the ticks inside blocks"},
                     "Ticks", "ticks", tick_columns, &compared_ticks},
    [SHEET_LINES] = {{"lines", "cost by source line"},
                     "Lines", "lines", line_columns, &compared_lines},
    [SHEET_MEMORY] = {{"memory", "memory, by the code that allocated it"},
                      "Memory", "leaks", memory_columns, &compared_memory},
    [SHEET_GPU] = {{"gpu", "each GPU's busy and idle time"},
                   "GPU", "gpu", gpu_columns, &compared_gpus},
    [SHEET_KERNELS] = {{"kernels", "each GPU kernel, copy and memset"},
                       "Kernels", "kernels", kernel_columns, &compared_kernels},
    [SHEET_GAPS] = {{"gaps", "the times that a GPU was idle, and what the host was doing"},
                    "GPU gaps", "gaps", gap_columns, NULL},
    [SHEET_GROUPS] = {{"groups", "the ranks, processes or threads of --group-by, side by side"},
                      "Groups", "groups", group_columns, NULL},
    [SHEET_UTILIZATION] = {{"utilization", "each value that was recorded over time"},
                           "Series", "series", series_columns, &compared_series},
};
/* clang-format on */

const pa_about *sheet_about(size_t index) {
    return index < SHEET_COUNT ? &sheet_kinds[index].about : NULL;
}

static bool is_word(const char *word, const char *typed, size_t length) {
    return strlen(word) == length && strncasecmp(word, typed, length) == 0;
}

/* A sheet also answers to its title, and to the name of its view in profgraph. */
static size_t find_sheet(const char *typed, size_t length) {
    for (size_t id = 0; id < SHEET_COUNT; id++) {
        const sheet_kind *kind = &sheet_kinds[id];
        if (is_word(kind->about.name, typed, length) || is_word(kind->view, typed, length) ||
            is_word(kind->title, typed, length))
            return id;
    }
    static text name;
    text_add_bytes(&name, typed, length);
    fail_with_choices(sheet_about, text_of(&name), "--sheets: unknown sheet");
}

void set_sheets(const option *given, const char *value, void *target) {
    (void)given;
    do {
        value += strspn(value, " ");
        size_t length = strcspn(value, ",");
        *(uint64_t *)target |= UINT64_C(1) << find_sheet(value, length);
        value += length;
    } while (*value++);
}
