/* The recorder's command line, described once: for its parser, --help, the manual page and completion. */
#pragma once

#define RECORD_USAGE "[OPTION...] [--] [COMMAND [ARGUMENT...]]"

#define RECORD_DESCRIPTION                                                           \
    "Records a command, running processes or the whole machine into a perf.data.\n"  \
    "With no options it takes the stack snapshots that give true stacks for any\n"   \
    "code. With -p, -t, -a or -C, a command only sets how long to record; without\n" \
    "one, Ctrl-C ends the recording. The exit status is the command's."

/* OPTION(name, letter, argument, help) for each. An argument in [] is optional. */
#define RECORD_OPTIONS(OPTION)                                                              \
    OPTION("pid", 'p', "PID,...", "record running processes")                               \
    OPTION("tid", 't', "TID,...", "record running threads")                                 \
    OPTION("all-cpus", 'a', NULL, "record the whole machine")                               \
    OPTION("cpu", 'C', "LIST", "record these processors, such as 0,2-3")                    \
    OPTION("event", 'e', "EVENT,...", "what to sample, with :u or :k (default: cycles)")    \
    OPTION("freq", 'F', "N", "samples per second, or 'max' (default: 999)")                 \
    OPTION("count", 'c', "N", "sample once in N events instead")                            \
    OPTION("call-graph", 0, "fp|dwarf[,SIZE]", "how to take stacks (default: dwarf,32768)") \
    OPTION("frame-pointers", 'g', NULL, "the same as --call-graph fp")                      \
    OPTION("mmap-pages", 'm', "N", "each ring buffer's pages, or a size such as 4M")        \
    OPTION("compression-level", 'z', "[N]", "zstd's level; 0 for none (default: 3)")        \
    OPTION("output", 'o', "FILE", "where to write; - streams (default: perf.data)")         \
    OPTION("max-size", 0, "SIZE", "stop before the output outgrows SIZE, such as 20M")      \
    OPTION("quiet", 'q', NULL, "print only errors and lost samples")

#define RECORD_EXAMPLES(program)                                                    \
    "# Record a command\n" program " -- ./server --port 8080\n"                     \
    "# Record a running process for ten seconds\n" program " -p 1234 -- sleep 10\n" \
    "# Record a board, and store nothing on it\n"                                   \
    "ssh board unspool-record -a -o - -- sleep 10 | unspool folded -i -"
