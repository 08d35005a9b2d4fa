/* Which lines of a file are which, after an edit has moved them. */
#ifndef PA_COMPARE_ALIGN_H
#define PA_COMPARE_ALIGN_H

#include "base/array.h"

typedef struct pa_spot {
    uint32_t line, column;
    const char *source; /* interned; NULL where unknown */
    double cost, calls; /* in a run, on average */
    uint32_t partner;   /* on the other side, or PA_NONE */
} pa_spot;

typedef struct pa_spots {
    pa_spot *items; /* in the order of the file */
    size_t count;
} pa_spots;

/* Sets the partners of the new spots. The order is kept, and the likest are paired. */
bool pa_align_spots(pa_spots old_spots, pa_spots new_spots);

#endif
