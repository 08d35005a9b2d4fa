/* What one line of Python source shows by itself. */
#ifndef PA_BASE_PYTHON_SOURCE_H
#define PA_BASE_PYTHON_SOURCE_H

#include "base/slice.h"

/* In columns, with a tab stop at every eighth. */
size_t pa_indentation(pa_slice line);

/* False for a blank line or a comment. */
bool pa_is_python_code(pa_slice line);

/* The name that the line defines with `def` or `class`; empty if it defines none. */
pa_slice pa_python_definition(pa_slice line);

/* The identifier that the text starts with; empty if there is none. */
pa_slice pa_python_identifier(pa_slice text);

#endif
