/* What was not recorded, or not asked for. */
#include "output/doctor/advisers/advisers.h"

#include <inttypes.h>

void advise_depth_limit(const struct consultation *c)
{
    const uint32_t given = c->report->options->max_stack, limit = given ? given : DEFAULT_MAX_STACK;
    set_title(c, "The stack has more frames than the limit of %" PRIu32, limit);
    add_remedy(c, "max-stack", "Raise it: --max-stack %" PRIu64, MAX((uint64_t)limit * 2, DEFAULT_MAX_STACK));
}

void advise_lbr(const struct consultation *c)
{
    set_title(c, "The processor's record of calls (LBR) does not reach the root");
    set_detail(c,
               "It holds 8 to 32 calls, and loses the outer ones for good once a stack has been deeper. It "
               "lacks those from before sampling began, and falls out of step at a signal, a longjmp or an "
               "exception.");
    add_remedy(c, "snapshots", "Record stack snapshots: --call-graph dwarf");
}

void advise_uretprobe(const struct consultation *c)
{
    set_title(c, "A uprobe has put the kernel's own code in place of a caller");
    set_detail(
        c, "A return probe replaces its function's return address, and keeps the true one where no sample "
           "shows it. From Linux 6.11 the kernel puts it back into frame-pointer chains.");
    add_remedy(c, "remove-probes", "Remove the return probes while recording");
}

void advise_not_recorded(const struct consultation *c)
{
    set_title(c, "No user call stack was recorded");
    add_remedy(c, "snapshots", "Record with --call-graph dwarf");
    if (chains_can_be_whole(c))
        add_remedy(c, "chains",
                   "If all code has frame pointers, record with --call-graph fp, which costs far less");
}

static void ask_for_larger_buffer(const struct consultation *c)
{
    add_remedy(c, "larger-buffer", "Record with a larger buffer: -m 32M");
}

void advise_unmapped(const struct consultation *c)
{
    set_title(c, "An address lies in no recorded mapping");
    set_detail(
        c, "The recording does not tell why. The record of the mapping may have been lost, or the recorder "
           "did not read /proc/PID/maps of a process that was already running. A few such samples are "
           "normal: during exec, the registers are still those of the previous program.");
    if (resolver_summary(c->report->resolver)->lost)
        ask_for_larger_buffer(c);
    add_remedy(c, "as-root", "If the process is another user's, record as root");
    add_remedy(c, "proc-map-timeout",
               "If it has very many mappings, add --proc-map-timeout 5000 to perf record");
}

void advise_lost(const struct consultation *c)
{
    set_title(c, "Samples were lost while recording");
    set_detail(
        c, "The recorder did not empty the kernel's buffer in time, so busy moments count for too little.");
    ask_for_larger_buffer(c);
    add_remedy(c, "lower-rate", "Record at a lower rate, such as -F 99");
}

void advise_snapshot_not_kept(const struct consultation *c)
{
    set_title(c, "The recorder unwound these stacks with less than this host may know, and kept no snapshot");
    set_detail(c,
               "It reads no debug file, perf map or jitdump. The stacks are short, or may skip a caller of "
               "generated code. It keeps snapshots of such stacks within a budget, and while it keeps up.");
    add_remedy(c, "keep-snapshots", "Record with a larger budget: --keep-snapshots 64M");
    add_remedy(c, "snapshots", "Record every snapshot: --call-graph dwarf,32768");
}

void advise_architecture(const struct consultation *c)
{
    set_title(c, "This code is of an architecture that unspool does not unwind");
    set_detail(c, "Its snapshots give one frame, and its frame-pointer chains are shown unchecked.");
}

void advise_look(const struct consultation *c)
{
    set_title(c, "A look at a blocked thread did not show its whole stack");
    set_detail(
        c, "/proc gives only sp and pc, and nothing of the kernel's own threads or of those that may not be "
           "traced. Waits have all registers if they begin during the recording, and the recorder may sample "
           "the kernel.");
}
