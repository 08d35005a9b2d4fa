/* Asking for memory ahead of its use, so that several cache misses are waited for at once. */
#ifndef PA_BASE_PREFETCH_H
#define PA_BASE_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

/* The address need not be valid. */
static inline void pa_prefetch(const void *address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#else
    (void)address;
#endif
}

/* Pointer arithmetic would be undefined beyond the object, or without one. */
static inline void pa_prefetch_beyond(const void *address, size_t distance) {
    pa_prefetch((const void *)((uintptr_t)address + distance)); /* NOLINT: never dereferenced */
}

#endif
