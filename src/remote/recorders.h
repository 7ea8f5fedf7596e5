/* Which of this host's recorders may run on a board. */
#pragma once

#include "base/array.h"
#include "base/error.h"

typedef ARRAY(char *) recorder_paths;

/* Appends them, best first. `machine` is the board's `uname -m`. Fails if there is none. */
bool recorders_find(const char *machine, recorder_paths *paths, struct error *error);
