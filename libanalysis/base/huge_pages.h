/* Faulting in a large array a small page at a time can cost more than filling it. */
#ifndef PA_BASE_HUGE_PAGES_H
#define PA_BASE_HUGE_PAGES_H

#include <stddef.h>

/* Advice for the whole of a block from malloc. It may then take up to 2 MiB more. */
void pa_prefer_huge_pages(void *block, size_t size);

#endif
