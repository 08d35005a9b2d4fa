/* Holding a source file against a profile's lines. Only plain contradictions count: an edit that
 * moves no line cannot be seen. */
#include "base/python_source.h"
#include "views/line_rows.h"

static bool is_python(const char *path) {
    return pa_slice_ends(pa_slice_of(path), ".py") || pa_slice_ends(pa_slice_of(path), ".pyw");
}

/* "close" for "Till.close"; empty for "<lambda>" and other names that no `def` gives. */
static pa_slice defined_name(const pa_function *function) {
    const char *dot = strrchr(function->name, '.');
    pa_slice name = pa_slice_of(dot ? dot + 1 : function->name);
    return pa_python_identifier(name).length == name.length ? name : pa_slice_of("");
}

/* The line of the `def` that stands at `first`, or under the decorators that start there. */
static uint32_t definition_line(const pa_source_file *file, uint32_t first) {
    if (!pa_slice_starts(pa_slice_trim(pa_source_file_line(file, first)), "@"))
        return first;
    for (uint32_t line = first; line <= file->lines.count; line++)
        if (pa_python_definition(pa_source_file_line(file, line)).length)
            return line;
    return first;
}

static bool defines(const pa_source_file *file, uint32_t line, pa_slice name) {
    return pa_slice_equal(pa_python_definition(pa_source_file_line(file, line)), name);
}

/* A sampler may give a function any of its lines, so its `def` need only come before the last. */
static bool has_definition(const pa_source_file *file, const pa_line_row *last, bool at_its_line) {
    pa_slice name = defined_name(last->function);
    if (name.length == 0 || last->line == 0)
        return true;
    if (at_its_line)
        return defines(file, definition_line(file, last->function->line), name);
    uint32_t line = definition_line(file, last->line);
    while (line && !defines(file, line, name))
        line--;
    return line != 0;
}

/* What looks like a comment may be part of a long f-string, whose fields do run. */
static bool can_run(pa_slice line) {
    return pa_is_python_code(line) || pa_slice_find(line, "{");
}

/* A module is entered at line 1, even if that is a comment or the file is empty. */
static const char *fault_of(const pa_source_file *file, const pa_line_row *row, bool in_python) {
    pa_slice text = pa_source_file_line(file, row->line);
    if (row->line > 1 && row->line > file->lines.count)
        return "is past the file's end";
    if (row->text && !pa_slice_equal(pa_slice_trim(pa_slice_of(row->text)), pa_slice_trim(text)))
        return "is not what the profile quotes";
    if (row->line > 1 && in_python && row->has_figures && !can_run(text))
        return "ran, but holds no code";
    return NULL;
}

const pa_line_row *pa_find_misfit(const pa_source_file *file, const pa_line_row *rows, size_t count,
                                  bool is_line_profile, const char **why) {
    bool in_python =
        is_line_profile ? !pa_slice_ends(pa_slice_of(rows->file), ".pyx") : is_python(rows->file);
    for (size_t i = 0; i < count; i++)
        if ((*why = fault_of(file, &rows[i], in_python)))
            return &rows[i];
    *why = is_line_profile ? "is not where its function is defined"
                           : "comes after no definition of its function";
    for (size_t i = 0, length; in_python && i < count; i += length) {
        length = pa_rows_of_function(rows + i, count - i);
        if (!has_definition(file, &rows[i + length - 1], is_line_profile))
            return &rows[i];
    }
    return NULL;
}

uint32_t pa_end_of_function(const pa_source_file *file, uint32_t first, uint32_t known) {
    uint32_t definition = definition_line(file, first);
    if (pa_python_definition(pa_source_file_line(file, definition)).length == 0)
        return known;
    size_t margin = pa_indentation(pa_source_file_line(file, definition));
    uint32_t last = known > definition ? known : definition;
    for (uint32_t line = last + 1; line <= file->lines.count; line++) {
        pa_slice text = pa_source_file_line(file, line);
        if (!pa_is_python_code(text))
            continue;
        if (pa_indentation(text) <= margin && !pa_slice_starts(pa_slice_trim(text), ")"))
            break;
        last = line;
    }
    return last;
}
