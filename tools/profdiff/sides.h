/* Which runs the command line gives to each side. */
#ifndef PROFDIFF_SIDES_H
#define PROFDIFF_SIDES_H

#include "profdiff/git.h"
#include "profdiff/history.h"

typedef struct side_settings {
    char **words; /* the command line, before the parser moved its operands; up to a NULL */
    struct side_mark {
        const char *path; /* the value of a --base or --head */
        pa_side side;
    } * marks;
    size_t mark_count;
    git_settings git;
    history_settings history;
    text labels[2]; /* add_sides names the sides */
} side_settings;

extern const option side_options[];

side_settings side_settings_of(int argc, char **argv);
void side_settings_free(side_settings *sides);

/* `operands` ends with a NULL. Ends the program on failure. */
void add_sides(run_sink *sink, side_settings *sides, char **operands);

#endif
