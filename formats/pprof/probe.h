/* Recognizing profile.proto, which has no magic number, and the formats that came before it. */
#ifndef PA_FORMATS_PPROF_PROBE_H
#define PA_FORMATS_PPROF_PROBE_H

#include "reader.h"

pa_fit pa_pprof_probe(pa_slice head);

/* Whether this is one of gperftools' formats, or the text that Go writes with debug=1. */
bool pa_pprof_is_legacy(pa_slice head);

#endif
