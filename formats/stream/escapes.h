/* The codes by which a program colours a terminal, moves its cursor or sets its title. */
#ifndef PA_FORMATS_ESCAPES_H
#define PA_FORMATS_ESCAPES_H

#include "base/slice.h"

#define PA_ESCAPE '\x1B' /* starts every code */

/* Writes the result at `into`, which may be where the line is. */
pa_slice pa_line_without_codes(pa_slice line, char *into);

#endif
