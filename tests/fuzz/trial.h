/* One file put through the steps. Each must succeed or name a true cause, and what is written must
 * be readable, or the program aborts. */
#ifndef TESTS_FUZZ_TRIAL_H
#define TESTS_FUZZ_TRIAL_H

#include "steps.h"

/* Takes a few of the steps. The file's length chooses them, so that it needs no bytes of its own
 * for that, and a finding is a file that the commands can open. */
void try_some_steps(pa_slice file, const char *format);

/* Takes every step that try_some_steps could. True if the file could be loaded. */
bool try_all_steps(pa_slice file, const char *format);

#endif
