#include "base/options.h"

#include <string.h>

#include "base/error.h"

bool pa_options_adopt(void *ours, size_t our_size, const void *theirs, pa_error *err) {
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    uint64_t their_size;
    memcpy(&their_size, theirs, sizeof their_size);
    if (their_size < sizeof their_size)
        return pa_fail(err, PA_ERR_USAGE, "options: set .size to the size of the struct");
    for (size_t i = our_size; i < their_size; i++)
        if (((const uint8_t *)theirs)[i])
            return pa_fail(err, PA_ERR_USAGE, "options: a field needs a newer libanalysis");
    memcpy(ours, theirs, their_size < our_size ? (size_t)their_size : our_size);
    return true;
}
