/* The recorder as a program: `unspool record` and `unspool-record`. In this layer, only program.c and
 * report.c print.
 *
 *   system/     what /proc and /sys say, and the command as a child process
 *   events/     what -e takes, in the kernel's numbers
 *   sampling/   perf_event_open: what the kernel allows, the open events, ring buffers
 *   waits/      what --off-cpu and --switch-events add to the kernel's records
 *   capture/    the records to write: the kernel's, and what a later host needs besides
 *   unwinding/  snapshots to finished chains
 *   output/     a file, a stream, a series of files, or the latest part in memory
 *   cache/      copies of the binaries that samples touch
 *   agent/      the board's end of --ssh */
#pragma once

#include <stdbool.h>

struct record_options;

struct record_program {
    const char *name; /* starts each message */
    const char *examples;
    bool uses_cache; /* binaries go into the build-id cache unless the user declines */
    /* Serves --ssh. A program without it can be the board's end of that. */
    int (*record_remotely)(const char *name, const struct record_options *options);
};

/* Returns the status to exit with. `arguments` follow the program's name. */
int record_main(const struct record_program *program, char **arguments);
