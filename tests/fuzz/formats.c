/* Prints the format that each file's start fits best, or "-". With no file it lists the formats. */
#include <stdio.h>

#include "reader.h"

static const char *format_of(const char *path) {
    static char head[64 * 1024];
    FILE *file = fopen(path, "rb");
    if (!file)
        return "-";
    pa_slice start = {head, fread(head, 1, sizeof head, file)};
    fclose(file);
    const char *best = "-";
    pa_fit best_fit = PA_FIT_NONE;
    for (size_t i = 0; pa_reader_at(i); i++) {
        pa_fit fit = pa_reader_at(i)->probe(start);
        if (fit > best_fit) {
            best = pa_reader_at(i)->about.name;
            best_fit = fit;
        }
    }
    return best;
}

int main(int count, char **paths) {
    for (size_t i = 0; count == 1 && pa_input_format(i); i++)
        puts(pa_input_format(i)->name);
    for (int i = 1; i < count; i++)
        puts(format_of(paths[i]));
    return 0;
}
