/* The lines of folded stacks, before their frames are taken apart. */
#ifndef PA_FORMATS_FOLDED_LINES_H
#define PA_FORMATS_FOLDED_LINES_H

#include "base/buffer.h"

/* The whole file for a profile without samples. An empty file would be in no format. */
#define PA_FOLDED_NOTHING "# folded stacks: none"

/* Takes a count, and the blank before it, off the end. */
bool pa_folded_take_weight(pa_slice *line, double *weight);

bool pa_folded_is_blank_or_comment(pa_slice line);

/* Whether a frame is more like "processed batch" or "loss:" than like a function. */
bool pa_folded_reads_as_prose(pa_slice frame);

/* py-spy writes the lines of a command such as `python -c` is given as they are, so one stack can
 * take several lines. A zeroed struct holds none. */
typedef struct pa_folded_joiner {
    pa_buffer text;
    int line_count;
} pa_folded_joiner;

/* Whether the line stops inside such a command. */
bool pa_folded_is_continued(pa_slice line);

/* Whether the joiner holds lines, and this one belongs with them. */
bool pa_folded_joins(const pa_folded_joiner *joiner, pa_slice line);

bool pa_folded_join(pa_folded_joiner *joiner, pa_slice line);

/* Empties the joiner, and lends what it held until the next pa_folded_join. */
pa_slice pa_folded_take_joined(pa_folded_joiner *joiner);

#endif
