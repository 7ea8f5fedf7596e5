/* The options of `perf record` that are not taken, and what to use instead. */
#pragma once

#include "usage/option_table.h"

extern const struct declined_option recorder_declined_options[];
