/* Distributions compress their debug files. libdw would inflate every section of one with zlib,
 * which for the C library alone takes longer than reading most recordings. */
#ifndef PA_PERF_INFLATE_H
#define PA_PERF_INFLATE_H

#include <gelf.h>
#include <stddef.h>

/* Gives the bytes of a new ELF file with only the sections that functions, lines and unwinding
 * need, none of them compressed. The caller frees them. NULL where `elf` is
 * not compressed, or is of a kind that is best left to libdw. */
char *pa_perf_inflate_debug(Elf *elf, size_t *size);

#endif
