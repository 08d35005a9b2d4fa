#include "base/natural_order.h"

#include "base/slice.h"

#define DIGITS "0123456789"

int pa_compare_naturally(const char *a, const char *b) {
    if (!a || !b)
        return !a - !b;
    for (bool in_number = false; *a || *b; a++, b++) {
        bool at_digits = pa_is_digit(*a) && pa_is_digit(*b);
        if (at_digits && !in_number && strspn(a, DIGITS) != strspn(b, DIGITS))
            return strspn(a, DIGITS) < strspn(b, DIGITS) ? -1 : 1;
        if (*a != *b)
            return (unsigned char)*a - (unsigned char)*b;
        in_number = at_digits;
    }
    return 0;
}
