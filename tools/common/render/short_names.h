/* Shorter spellings of names, for display only. */
#ifndef TOOLS_SHORT_NAMES_H
#define TOOLS_SHORT_NAMES_H

#include "common/text.h"

/* For a name that does not fit: "<method 'read' of 'File' objects>" becomes "File.read", and
 * "<built-in method time.sleep>" becomes "time.sleep". Other names stay. */
void abbreviate_name(text *name);

#endif
