#include "analysis/common.h"

const char *pa_version(void) {
    return PA_VERSION;
}
