#include "cli/command.h"
#include "record/listing.h"

static enum exit_status run(struct invocation *invocation)
{
    struct error error;
    struct sink sink;
    if (!invocation_open_output(invocation, false, &sink, &error))
        return invocation_failed(invocation, &error);
    if (!events_list(invocation->operand, &sink.buffer, invocation->warnings, &error)) {
        sink_abandon(&sink);
        return invocation_failed(invocation, &error);
    }
    return sink_commit(&sink, &error) ? invocation_done(invocation, NULL)
                                      : invocation_failed(invocation, &error);
}

const struct command command_list = {
    .name = "list",
    .rank = 105,
    .summary = "list the events that this machine can record",
    .usage = "[hw|sw|cache|pmu|tracepoint|PATTERN]",
    .description =
        "Prints the names that 'unspool record -e' takes here: all, those of one kind, or those that "
        "contain a word or match a pattern. Counters that the machine lacks, or that can only "
        "count and not sample, are left out. On a board, use 'unspool-record --list'.",
    .examples = "# The software events\n"
                "unspool list sw\n"
                "# The scheduler's tracepoints\n"
                "unspool list 'sched:*'",
    .operands = OPERANDS_NAME,
    .run = run,
};
