/* The report as a comment on a pull request: short, with the rows folded away. */
#include "common/render/markdown.h"

#include <string.h>

#include "profdiff/listing.h"
#include "profdiff/outputs.h"

/* A sentence has its names between backquotes, which Markdown shows as code. A name that holds one
 * itself would end its span early, so then all of it is escaped. */
static void write_sentence(FILE *out, const text *sentence, const pa_finding *found) {
    if ((found->function && strchr(found->function->name, '`')) ||
        (found->other && strchr(found->other->name, '`')) || strstr(text_of(sentence), "``") ||
        strchr(found->unit, '`')) {
        write_markdown_text(out, text_of(sentence));
        return;
    }
    text piece = {0};
    bool is_code = false;
    for (const char *at = text_of(sentence); *at; is_code = !is_code) {
        size_t length = strcspn(at, "`");
        text_clear(&piece);
        text_add_bytes(&piece, at, length);
        if (is_code)
            fprintf(out, "`%s`", text_of(&piece));
        else
            write_markdown_text(out, text_of(&piece));
        at += length + (at[length] == '`');
    }
    text_free(&piece);
}

static void write_findings(FILE *out, const report *self, size_t first) {
    size_t shown = group_shown(self, first);
    text place = {0};
    if (first >= self->info->regression_count)
        fprintf(out, "**%s**\n\n", finding_heading(pa_diff_finding(self->diff, first)));
    for (size_t i = first; i < first + shown; i++) {
        const pa_finding *found = pa_diff_finding(self->diff, i);
        fputs("- ", out);
        write_sentence(out, &self->sentences[i], found);
        text_clear(&place);
        if (found->function)
            add_function_place(&place, self, found->function);
        fputs(place.length ? " · " : "", out);
        write_markdown_text(out, text_of(&place));
        fputc('\n', out);
    }
    if (shown < group_size(self, first))
        fprintf(out, "- and %zu more\n", group_size(self, first) - shown);
    fputc('\n', out);
    text_free(&place);
}

static void write_row(FILE *out, const listing *list, const listed_row *row) {
    for (size_t column = 0; column <= LISTED_NAME; column++) {
        if (!list->widths[column])
            continue;
        fputs(column ? " | " : "| ", out);
        write_markdown_text(out, text_of(&row->cells[column]));
    }
    fputs(row->cells[LISTED_PLACE].length ? " · " : "", out);
    write_markdown_text(out, text_of(&row->cells[LISTED_PLACE]));
    fputs(" |\n", out);
}

static void write_paragraph(FILE *out, const char *printable) {
    write_markdown_text(out, printable);
    fputs("\n\n", out);
}

static void write_rows(FILE *out, const report *self) {
    listing list = listing_of(self);
    for (size_t row = 0; list.count > 1 && row < list.count && !ferror(out); row++) {
        write_row(out, &list, &list.rows[row]);
        for (size_t column = 0; row == 0 && column <= LISTED_NAME; column++)
            if (list.widths[column])
                fputs(column < LISTED_STATUS ? "|--:" : "|:--", out);
        fputs(row == 0 ? "|\n" : "", out);
    }
    fputc('\n', out);
    if (list.rest.length)
        write_paragraph(out, text_of(&list.rest));
    listing_free(&list);
}

static void write_warnings(FILE *out, const report *self) {
    text line = {0};
    const pa_warning *warning;
    for (size_t i = 0; (warning = pa_table_warning(self->table, i)); i++) {
        text_clear(&line);
        text_add_printable(&line, warning->message);
        fputs("> Warning: ", out);
        write_paragraph(out, text_of(&line));
    }
    if (report_warning(self, 0) != pa_table_warning(self->table, 0))
        fputs("> Warning: reading the profiles gave warnings, which are in the job's log\n\n", out);
    text_free(&line);
}

static void write_markdown(FILE *out, const report *self) {
    fprintf(out, "### profdiff: %s\n\n", text_of(&self->verdict));
    write_paragraph(out, text_of(&self->overview));
    if (self->has_speed_note)
        write_paragraph(out, text_of(&self->notes[0]));
    for (size_t first = 0; first < self->info->finding_count; first += group_size(self, first))
        write_findings(out, self, first);
    write_warnings(out, self);
    fputs("<details><summary>The largest changes</summary>\n\n", out);
    write_rows(out, self);
    for (size_t i = self->has_speed_note; i < self->note_count; i++)
        write_paragraph(out, text_of(&self->notes[i]));
    fputs("</details>\n", out);
}

const diff_output markdown_output = {
    .about = {"markdown", "a comment for a pull request"},
    .extensions = {".md", ".markdown"},
    .write = write_markdown,
};
