#include "cli/counting.h"
#include "output/firefox/firefox.h"
#include "output/pprof.h"
#include "output/speedscope.h"

static void write_pprof(const struct tally *tally, const void *options, struct sink *sink)
{
    (void)options;
    pprof_write(tally, sink);
}

static void write_speedscope(const struct tally *tally, const void *options, struct sink *sink)
{
    (void)options;
    speedscope_write(tally, sink);
}

static void write_firefox(const struct tally *tally, const void *options, struct sink *sink)
{
    (void)options;
    firefox_write(tally, sink);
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
        return invocation_misused(invocation, "choose --format pprof, speedscope or firefox");
    struct counting counting = {.by_thread = true, .needs_only_store = true};
    if (strcmp(format, "speedscope") == 0) {
        counting.write = write_speedscope;
    } else if (strcmp(format, "pprof") == 0) {
        counting.write = write_pprof;
        counting.by_address = counting.is_binary = invocation->names.lines = true;
    } else if (strcmp(format, "firefox") == 0) {
        counting.write = write_firefox;
        counting.by_address = counting.with_times = counting.by_state = true;
        /* Without inline frames, a function has lines in many files, and would be a node for each. */
        invocation->names.lines |= invocation->names.inline_frames;
    } else {
        return invocation_misused(invocation, "--format takes pprof, speedscope or firefox, not '%s'",
                                  format);
    }
    return counting_run(invocation, &counting);
}

static const struct command_option own_options[] = {
    {"format", 0, "pprof|speedscope|firefox",
     "the kind of file (default: pprof for a name that ends in .pprof or .pb.gz, speedscope for .json)"},
    {0},
};

const struct command command_export = {
    .name = "export",
    .rank = 50,
    .summary = "write a profile for pprof, Pyroscope, Parca, speedscope or the Firefox Profiler",
    .usage = "--format pprof|speedscope|firefox [OPTION...] [-o FILE] [RECORDING...]",
    .description =
        "A pprof file holds mappings with their build-ids, source lines and inline frames, and labels "
        "each sample with comm, pid, tid and host. A speedscope file holds one profile for each thread. "
        "A Firefox Profiler file also holds the time of each sample and wait. None needs the binaries again.",
    .examples = "# Explore with pprof\n"
                "unspool export --format pprof -o profile.pb.gz\n"
                "go tool pprof -top profile.pb.gz\n"
                "# A file to drop on speedscope\n"
                "unspool export --format speedscope -o profile.json\n"
                "# A timeline of running and waiting, to load in the Firefox Profiler\n"
                "unspool export --format firefox --weight wall -o profile.json",
    .groups =
        OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT | OPTIONS_SEVERAL,
    .options = own_options,
    .run = run,
};
