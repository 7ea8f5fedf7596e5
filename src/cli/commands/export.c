#include "cli/counting.h"
#include "output/pprof.h"
#include "output/speedscope.h"

static void write_pprof(const struct tally *tally, struct names *names, const void *options,
                        struct sink *sink)
{
    (void)options;
    pprof_write(tally, names, sink);
}

static void write_speedscope(const struct tally *tally, struct names *names, const void *options,
                             struct sink *sink)
{
    (void)options;
    speedscope_write(tally, names, sink);
}

static const char *choose_format(const struct invocation *invocation)
{
    const char *format = invocation_option(invocation, "format");
    if (format)
        return format;
    if (invocation_output_ends_in(invocation, ".json"))
        return "speedscope";
    if (invocation_output_ends_in(invocation, ".pprof") || invocation_output_ends_in(invocation, ".pb.gz"))
        return "pprof";
    return NULL;
}

static enum exit_status run(struct invocation *invocation)
{
    const char *format = choose_format(invocation);
    if (!format)
        return invocation_misused(invocation, "choose --format pprof or --format speedscope");
    if (strcmp(format, "speedscope") == 0)
        return counting_run(invocation, &(struct counting){.write = write_speedscope, .by_thread = true});
    if (strcmp(format, "pprof") != 0)
        return invocation_misused(invocation, "--format takes pprof or speedscope, not '%s'", format);
    invocation->names.lines = true;
    return counting_run(
        invocation,
        &(struct counting){.write = write_pprof, .by_thread = true, .by_address = true, .is_binary = true});
}

static const struct command_option own_options[] = {
    {"format", 0, "pprof|speedscope",
     "the kind of file (default: pprof for a name that ends in .pprof or .pb.gz, speedscope for .json)"},
    {0},
};

const struct command command_export = {
    .name = "export",
    .rank = 50,
    .summary = "write a profile for pprof, Pyroscope, Parca or speedscope",
    .usage = "--format pprof|speedscope [OPTION...] [-o FILE] [RECORDING...]",
    .description =
        "A pprof file holds mappings with their build-ids, source lines and inline frames, and labels "
        "each sample with comm, pid and tid. A speedscope file holds one profile for each thread. "
        "Neither needs the binaries again.",
    .examples = "# Explore with pprof\n"
                "unspool export --format pprof -o profile.pb.gz\n"
                "go tool pprof -top profile.pb.gz\n"
                "# A file to drop on speedscope\n"
                "unspool export --format speedscope -o profile.json",
    .groups =
        OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT | OPTIONS_SEVERAL,
    .options = own_options,
    .run = run,
};
