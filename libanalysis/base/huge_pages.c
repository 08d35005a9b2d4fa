#define _DEFAULT_SOURCE /* NOLINT: for madvise */
#include "base/huge_pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_WORTHWHILE = 4 << 20
};

/* Advice for less than all its pages would split the block's mapping, and realloc would then have
 * to copy it. */
void pa_prefer_huge_pages(void *block, size_t size) {
    if (size < SMALLEST_WORTHWHILE)
        return;
    size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)block - before, before + size, MADV_HUGEPAGE);
}
