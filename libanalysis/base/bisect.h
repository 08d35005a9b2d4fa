/* Binary search. A macro, because each search has its own items and test, and some are hot. */
#ifndef PA_BASE_BISECT_H
#define PA_BASE_BISECT_H

#include <stddef.h>

/* Sets the variable `place` to the first index below `count` at which `is_before`, an expression
 * in `place`, is false; or to `count`. All indexes at which it is true must come first. */
#define PA_BISECT(place, count, is_before)                                                         \
    do {                                                                                           \
        size_t bisect_low = 0;                                                                     \
        for (size_t bisect_high = (count); bisect_low < bisect_high;) {                            \
            (place) = bisect_low + (bisect_high - bisect_low) / 2;                                 \
            if (is_before)                                                                         \
                bisect_low = (place) + 1;                                                          \
            else                                                                                   \
                bisect_high = (place);                                                             \
        }                                                                                          \
        (place) = bisect_low;                                                                      \
    } while (0)

#endif
