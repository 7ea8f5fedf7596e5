#include "cli/command.h"
#include "output/buildids.h"

static bool list_builds(const struct invocation *invocation, struct resolver *resolver, const void *options,
                        struct sink *sink, struct error *error)
{
    (void)options;
    const struct recording *recording = resolver_recording(resolver);
    if (recording->builds.count && !invocation_option(invocation, "with-hits")) {
        buildids_write_table(recording, &sink->buffer);
        return true;
    }
    if (!invocation_read_all(invocation, resolver, error))
        return false;
    buildids_write(resolver, &sink->buffer);
    return true;
}

static enum exit_status run(struct invocation *invocation)
{
    invocation->resolving.frames = FRAMES_OF_EACH_BINARY;
    invocation->omits_closing_line = true;
    return invocation_stream(invocation, false, list_builds, NULL);
}

static const struct command_option own_options[] = {
    {"with-hits", 'H', NULL, "list the binaries that the stacks touch, as 'unspool buildids' does"},
    {0},
};

const struct command command_buildid_list = {
    .name = "buildid-list",
    .rank = 72,
    .summary = "list the build-ids that a recording holds, as perf does",
    .usage = "[OPTION...] [RECORDING]",
    .description = "Prints 'BUILD-ID PATH' for each entry of the recording's table of build-ids, without "
                   "reading a sample. For a recording that has no such table, it does what --with-hits does.",
    .examples = "# See which builds were recorded\n"
                "unspool buildid-list -i perf.data",
    .groups = OPTIONS_INPUT | OPTIONS_OUTPUT,
    .options = own_options,
    .run = run,
};
