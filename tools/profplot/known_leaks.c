/* fontconfig and cairo keep memory that no call releases, which is not for LeakSanitizer to report.
 * Its runtime looks these two functions up, and nothing else calls them. */
#include "analysis/common.h"

PA_API const char *__lsan_default_suppressions(void);
PA_API const char *__lsan_default_options(void);

const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig.so\nleak:libcairo.so\n";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
