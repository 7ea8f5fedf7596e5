#include "cli/describing.h"
#include "output/description/event_list.h"

static void list_events(const struct invocation *invocation, const struct recording *recording,
                        struct buffer *out)
{
    event_list_append(out, recording,
                      invocation_option(invocation, "verbose") ? EVENT_ATTRIBUTES
                      : invocation_option(invocation, "freq")  ? EVENT_RATE
                                                               : EVENT_NAME);
}

static enum exit_status run(struct invocation *invocation)
{
    return describe_recording(invocation, list_events);
}

static const struct command_option own_options[] = {
    {"freq", 'F', NULL, "show each event's frequency or period"},
    {"verbose", 'v', NULL, "show all attributes with which each event was opened"},
    {0},
};

const struct command command_evlist = {
    .name = "evlist",
    .rank = 74,
    .summary = "list the events of a recording",
    .usage = "[OPTION...] [RECORDING]",
    .description =
        "Prints the name of each event that was recorded, as 'perf evlist' does and as --event takes it.",
    .examples = "# See how a recording was made\n"
                "unspool evlist -v perf.data",
    .groups = OPTIONS_INPUT | OPTIONS_OUTPUT,
    .options = own_options,
    .run = run,
};
