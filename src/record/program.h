/* The recorder as a program: `unspool record` and `unspool-record`. Nothing else in this layer prints.
 *
 *   system/     what /proc and /sys say, and the command as a child process
 *   sampling/   perf_event_open: events, what the kernel allows, ring buffers
 *   capture/    the records to write: the kernel's, and what a later host needs besides
 *   cache/      copies of the binaries that samples touch */
#pragma once

#include <stdbool.h>

/* Returns the status to exit with. `name` starts each message, and `arguments` follow it. With
 * `uses_cache`, binaries go into the build-id cache unless the user declines. */
int record_main(const char *name, const char *examples, bool uses_cache, char **arguments);
