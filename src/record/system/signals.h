/* Signals as something to poll for. They stay blocked until the program exits. */
#pragma once

#include "base/error.h"

/* A descriptor that is readable when the user asks to stop or a child ends; -1 on failure. From then on a
 * closed pipe or a limit on file size fails a write instead of ending the program. */
int signals_open(struct error *error);

/* Takes all that are pending. Returns the last one that asks to stop, or zero. */
int signals_take(int descriptor);
