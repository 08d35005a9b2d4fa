/* The lines that profrec ends with, on standard error. */
#ifndef PROFREC_CLOSING_H
#define PROFREC_CLOSING_H

#include "profrec/child.h"
#include "profrec/recorder.h"

/* `command` is NULL where none was run. */
void say_closing_lines(const recorder *done, const child *command);

#endif
