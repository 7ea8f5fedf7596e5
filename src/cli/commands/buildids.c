#include "output/buildids.h"
#include "cli/command.h"

enum {
    MAX_DEFAULT_JOBS = 2, /* this command spares memory, and each thread has its own cache of rules */
};

static bool list_binaries(const struct invocation *invocation, struct resolver *resolver, const void *options,
                          struct sink *sink, struct error *error)
{
    (void)options;
    if (!invocation_read_all(invocation, resolver, error))
        return false;
    buildids_write(resolver, &sink->buffer);
    return true;
}

static enum exit_status run(struct invocation *invocation)
{
    invocation->resolving.frames = FRAMES_OF_EACH_BINARY;
    invocation->resolving.max_default_jobs = MAX_DEFAULT_JOBS;
    invocation->resolving.releases_input_early = true;
    return invocation_stream(invocation, false, list_binaries, NULL);
}

const struct command command_buildids = {
    .name = "buildids",
    .rank = 70,
    .summary = "list the binaries that the stacks touch, with their build-ids",
    .usage = "[OPTION...] [RECORDING]",
    .description =
        "Prints 'BUILD-ID PATH' for each binary in which any frame of any sample lies. The stacks are "
        "unwound first, so a library that is only ever a caller is listed too. No symbol's name is "
        "read.\n\n"
        "Where the recording has no build-id, that of the file found is given, and '-' if there is "
        "none.",
    .examples = "# See which files a recording needs\n"
                "unspool buildids perf.data\n"
                "# The same for one process of a board's recording\n"
                "unspool buildids --sysroot rootfs --pid 4711",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_OUTPUT,
    .run = run,
};
