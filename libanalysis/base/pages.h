/* Faulting in a large array a page at a time can cost more than filling it. */
#ifndef PA_BASE_PAGES_H
#define PA_BASE_PAGES_H

#include <stddef.h>

/* Asks at once for the pages of memory that is about to be written. */
void pa_prefault(void *start, size_t size);

#endif
