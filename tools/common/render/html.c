/* A page of one table. profgraph writes a page of all the views instead. */
#include "common/render/render.h"
#include "page/page.h"

static void render_html(FILE *out, const pa_table *table, const render_options *options) {
    page built = {.strip_dirs = options->strip_dirs};
    page_add_source(&built, pa_table_describe(table)->profile);
    page_add_table(&built, table, pa_table_describe(table)->view);
    page_add_warnings(&built, table);
    page_write(out, &built);
    page_free(&built);
}

const renderer html_renderer = {
    .about = {"html", "one interactive page with every view, which needs no server"},
    .extensions = {".html", ".htm"},
    .for_people = true,
    .render = render_html,
};
