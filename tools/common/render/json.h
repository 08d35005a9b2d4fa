/* For a command that writes more JSON than a table's. */
#ifndef TOOLS_JSON_H
#define TOOLS_JSON_H

#include <jansson.h>

#include "common/inputs.h"
#include "common/render/render.h"

json_t *string_or_null(const char *raw);
json_t *real_or_null(double value);
json_t *count_or_null(double value);
json_t *warnings_array(warning_list_fn *warning_at, const void *list);

/* The table's usual object, with the members of `more`, which it uses up, before the rows. */
void write_json_with(FILE *out, const pa_table *table, const render_options *options, json_t *more);

#endif
