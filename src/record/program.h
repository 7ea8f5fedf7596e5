/* The recorder as a program: `unspool record` and `unspool-record`. Nothing else in this layer prints.
 *
 *   system/     what /proc and /sys say, and the command as a child process
 *   sampling/   perf_event_open: events, what the kernel allows, ring buffers
 *   capture/    the records to write: the kernel's, and what a later host needs besides */
#pragma once

/* Returns the status to exit with. `name` starts each message, and `arguments` follow it. */
int record_main(const char *name, const char *examples, char **arguments);
