#include "output/folded.h"
#include "cli/counting.h"

static void write_folded(const struct tally *tally, const void *options, struct sink *sink)
{
    (void)options;
    folded_write(tally, sink);
}

static enum exit_status run(struct invocation *invocation)
{
    return counting_run(invocation, &(struct counting){.write = write_folded, .needs_only_store = true});
}

const struct command command_folded = {
    .name = "folded",
    .rank = 30,
    .summary = "print one line for each distinct stack, for flame graph tools",
    .usage = "[OPTION...] [RECORDING...]",
    .description =
        "Prints 'comm;root;...;leaf weight' for each distinct stack, in sorted order. Kernel frames "
        "end in _[k].\n\n"
        "A stack that outgrew its snapshot starts with [truncated], and one that stopped for another "
        "reason with [incomplete]. [gap] stands for callers that cannot be known.",
    .examples = "# Fold a recording from a board, with a copy of the board's files\n"
                "unspool folded --sysroot rootfs board.data\n"
                "# Count samples, and tell source lines apart\n"
                "unspool folded --weight samples --lines\n"
                "# Feed another tool\n"
                "unspool folded | flamegraph.pl > flame.svg",
    .groups =
        OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT | OPTIONS_SEVERAL,
    .run = run,
};
