/* Events come in any order, so every kind of record is sorted once the file has been read. */
#ifndef PA_CHROME_ORDER_H
#define PA_CHROME_ORDER_H

#include "base/sort.h"

static inline int pa_chrome_compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

#endif
