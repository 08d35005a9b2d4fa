/* The report as JUnit XML, which CI servers show beside the tests. A regression is a failed case,
 * and what is unconfirmed a skipped one. */
#include <string.h>

#include "profdiff/outputs.h"

/* Printable text has no control characters, but XML forbids U+FFFE and U+FFFF too. */
static void write_escaped(FILE *out, const char *printable) {
    for (const char *at = printable; *at; at++) {
        if (strncmp(at, "\xEF\xBF\xBE", 3) == 0 || strncmp(at, "\xEF\xBF\xBF", 3) == 0) {
            fputs(at[2] == '\xBE' ? "\\uFFFE" : "\\uFFFF", out);
            at += 2;
        } else if (strchr("<>&\"", *at)) {
            fprintf(out, "&#%d;", *at);
        } else {
            fputc(*at, out);
        }
    }
}

static void write_attribute(FILE *out, const char *name, const char *printable) {
    fprintf(out, " %s=\"", name);
    write_escaped(out, printable);
    fputc('"', out);
}

/* A case keeps its name from one job to the next, so its class has no line number. */
static void write_case_start(FILE *out, const report *self, const pa_function *function) {
    text name = {0};
    text file = {0};
    if (function) {
        add_function_name(&name, function);
        pa_function lineless = *function;
        lineless.line = 0;
        add_function_place(&file, self, &lineless);
    }
    fputs("    <testcase", out);
    write_attribute(out, "classname", file.length ? text_of(&file) : "profdiff");
    write_attribute(out, "name", function ? text_of(&name) : "the whole run");
    if (file.length && function->file)
        write_attribute(out, "file", text_of(&file));
    if (file.length && function->line)
        fprintf(out, " line=\"%u\"", function->line);
    fputs(">\n", out);
    text_free(&name);
    text_free(&file);
}

static void write_case(FILE *out, const report *self, size_t index) {
    const pa_finding *found = pa_diff_finding(self->diff, index);
    const char *sentence = text_of(&self->sentences[index]);
    const char *tag = index < self->info->regression_count  ? "failure"
                      : found->kind == PA_FOUND_UNCONFIRMED ? "skipped"
                                                            : "system-out";
    write_case_start(out, self, found->function);
    fprintf(out, "      <%s", tag);
    if (found->kind <= PA_FOUND_UNCONFIRMED)
        write_attribute(out, "message", sentence);
    fputc('>', out);
    write_escaped(out, sentence);
    fprintf(out, "</%s>\n    </testcase>\n", tag);
}

static void write_junit(FILE *out, const report *self) {
    const pa_diff_info *info = self->info;
    size_t skipped = 0;
    for (size_t i = 0; i < info->finding_count; i++)
        skipped += pa_diff_finding(self->diff, i)->kind == PA_FOUND_UNCONFIRMED;
    /* Servers take a report without cases for a broken one. */
    bool passes = info->regression_count == 0;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
    fprintf(out,
            "  <testsuite name=\"profdiff\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
            "skipped=\"%zu\">\n",
            info->finding_count + passes, info->regression_count, skipped);
    if (passes)
        fputs("    <testcase classname=\"profdiff\" name=\"no regression\"/>\n", out);
    for (size_t i = 0; i < info->finding_count; i++)
        write_case(out, self, i);
    fputs("    <system-out>", out);
    write_escaped(out, text_of(&self->overview));
    for (size_t i = 0; i < self->note_count; i++) {
        fputc('\n', out);
        write_escaped(out, text_of(&self->notes[i]));
    }
    fputs("</system-out>\n  </testsuite>\n</testsuites>\n", out);
}

const diff_output junit_output = {
    .about = {"junit", "JUnit XML, with a failed case for each regression"},
    .extensions = {".xml"},
    .write = write_junit,
};
