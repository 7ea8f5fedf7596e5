/* What --help and the manual page say of the recorder, besides its options. */
#pragma once

#define RECORD_USAGE "[OPTION...] [--] [COMMAND [ARGUMENT...]]"

#define RECORD_DESCRIPTION                                                                             \
    "Records a command, running processes or the whole machine into a perf.data. "                     \
    "With no options it unwinds each sample's stack as it goes, which gives true stacks for any "      \
    "code; it keeps stack bytes only where a host might do better, and none with --keep-snapshots 0. " \
    "With -p, -t, -a or -C, a command only sets how long to record; without "                          \
    "one, Ctrl-C ends the recording. The exit status is the command's."

#define RECORD_EXAMPLES(program)                                                    \
    "# Record a command\n" program " -- ./server --port 8080\n"                     \
    "# Record a running process for ten seconds\n" program " -p 1234 -- sleep 10\n" \
    "# Record a program on a board, which needs only an ssh server\n"               \
    "unspool record --ssh root@board -- ./app"
