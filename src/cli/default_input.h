/* Which recording to read when none is named. */
#pragma once

#include <stdbool.h>

/* "-" if a recording arrives through a pipe on standard input, and else "perf.data". Takes nothing from the
 * pipe. Where the user may have meant the other, it says which it chose. */
const char *default_input_choose(bool is_quiet);
