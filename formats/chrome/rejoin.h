/* The reverse of nesting: pieces of one instance as the single event that they were cut from. */
#ifndef PA_FORMATS_CHROME_REJOIN_H
#define PA_FORMATS_CHROME_REJOIN_H

#include "model/profile.h"

/* By piece: the end of the event that it starts, or PA_NO_TIME where it continues an earlier one.
 * Pieces are joined only where a reader would cut them apart the same way. NULL on failure. */
int64_t *pa_chrome_rejoin(const pa_spans *spans, pa_arena *arena);

#endif
