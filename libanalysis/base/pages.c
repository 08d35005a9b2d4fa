#define _DEFAULT_SOURCE /* NOLINT: for madvise */
#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_WORTHWHILE = 256 * 1024
};

/* Huge pages save more on a busy machine, but cost more than they save in an idle virtual one,
 * which has handed them back to its host. */
void pa_prefault(void *start, size_t size) {
#ifdef MADV_POPULATE_WRITE
    if (size < SMALLEST_WORTHWHILE)
        return;
    size_t before = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - before, before + size, MADV_POPULATE_WRITE);
#else
    (void)start;
    (void)size;
#endif
}
