/* The gaps between the ticks of each instance of a block. */
#ifndef PA_VIEWS_TICK_GAPS_H
#define PA_VIEWS_TICK_GAPS_H

#include "views/block_tree.h"

typedef struct pa_tick_gap {
    const pa_tick *from, *to; /* NULL where the instance starts or stops without a tick */
    int64_t start;
    int64_t duration; /* of the part that selection and warm-up left */
    uint32_t instance;
    bool is_first, is_last; /* it reaches the start, or the end, of its instance */
    bool is_open;           /* it is the last of an instance that never finished */
} pa_tick_gap;

typedef PA_ARRAY(pa_tick_gap) pa_tick_gaps;

/* Appends the gaps of which something is left: by track, then by the start of their instance, then
 * in the order of time. */
bool pa_find_tick_gaps(pa_block_tree *tree, pa_tick_gaps *gaps);

#endif
