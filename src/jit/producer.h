/* Which runtime generated a function, where that matters: for its jitdump's dialect, or for unwinding it. */
#pragma once

#include <stdint.h>

#define PRODUCER_V8 "v8"
#define PRODUCER_CPYTHON "cpython"
#define PRODUCER_DOTNET "dotnet"   /* only of methods that replace a running one */
#define PRODUCER_HOTSPOT "hotspot" /* only of its compiled methods, not of its interpreter and stubs */

/* Both give "" for any other. `padding` is that word of a jitdump's header. */
const char *producer_of_jitdump(uint32_t padding);
/* A perf map, and most jitdumps, have only their names to tell by. */
const char *producer_of_name(const char *name);
