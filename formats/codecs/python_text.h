/* Python's spelling of file names that are not valid UTF-8. */
#ifndef PA_FORMATS_PYTHON_TEXT_H
#define PA_FORMATS_PYTHON_TEXT_H

#include "base/pool.h"

/* Interns text that Python 3 serialized. It keeps an undecodable byte XX as the lone surrogate
 * U+DCXX, which becomes the byte again, as Python 2 and other producers give it. */
const char *pa_intern_python_text(pa_pool *pool, pa_slice text);

#endif
