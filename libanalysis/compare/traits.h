/* What kind of code each item is, as far as that bears on judging and blaming it. */
#ifndef PA_COMPARE_TRAITS_H
#define PA_COMPARE_TRAITS_H

#include "compare/matched.h"

enum {
    PA_IS_SYSTEM = 1 << 0,    /* built in, or of the standard library or the operating system */
    PA_IS_PACKAGE = 1 << 1,   /* of an installed package */
    PA_IS_ANONYMOUS = 1 << 2, /* a comprehension or a lambda */
    PA_IS_WAITING = 1 << 3,   /* a faster machine does not shorten it */
    PA_IS_TEST = 1 << 4,
    PA_IS_HARNESS = 1 << 5, /* finds and runs tests, so does more work for more tests */
    PA_IS_IGNORED = 1 << 6,
    PA_HAS_OWN_LIMIT = 1 << 7, /* a budget judges its growth */
};

typedef uint8_t pa_traits;

/* All but the last two, by item and for the top level. NULL on failure. */
pa_traits *pa_find_traits(pa_matched *matched, pa_error *err);

#endif
