/* The argument of `script -F`, in perf's notation. */
#pragma once

#include "base/error.h"
#include "output/script/options.h"

bool script_fields_parse(const char *list, struct arena *strings, struct script_options *options,
                         struct error *error);
