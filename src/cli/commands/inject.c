#include "output/inject.h"
#include "cli/command.h"

enum {
    COMPRESSION_LEVEL = 3,
};

static bool rewrite(const struct invocation *invocation, struct resolver *resolver, const void *level,
                    struct sink *sink, struct error *error)
{
    struct inject *inject = inject_create(resolver, *(const int *)level, sink);
    struct resolved_sample sample;
    bool ok = true;
    for (enum pulled pulled;
         ok && (pulled = invocation_pull(invocation, resolver, &sample, error)) != PULLED_END;) {
        if (pulled == PULLED_PAUSE)
            inject_flush(inject);
        else if (pulled == PULLED_RENEWAL)
            resolver_renew(resolver);
        else if (pulled == PULLED_RECORD)
            ok = inject_add_record(inject, sample.record, error);
        else
            ok = pulled == PULLED_SAMPLE && inject_add_sample(inject, &sample, error);
    }
    ok = ok && invocation_require_samples(invocation, resolver, error);
    if (ok)
        inject_finish(inject, invocation->warnings);
    inject_destroy(inject);
    return ok;
}

static enum exit_status run(struct invocation *invocation)
{
    const int level = invocation_option(invocation, "compress") ? COMPRESSION_LEVEL : 0;
    invocation->resolving.keeps_groups = true;
    invocation->resolving.with_records = true;
    invocation->resolving.with_pauses = true;
    invocation->resolving.with_renewals = true;
    return invocation_stream(invocation, true, rewrite, &level);
}

static const struct command_option own_options[] = {
    {"compress", 'z', NULL, "compress the records with zstd, which perf reads but not every viewer does"},
    {0},
};

static const struct declined_option declined_options[] = {
    {"jit", 'j',
     "every command reads jitdumps itself; for perf's sake, run 'perf inject --jit' on this one's output"},
    {"build-ids", 'b',
     "'unspool archive' ties a recording to its binaries, and 'unspool buildids' lists them"},
    {"buildid-all", 0,
     "'unspool archive' ties a recording to its binaries, and 'unspool buildids' lists them"},
    {"sched-stat", 's', "'unspool report --weight off-cpu' weighs each switch by the wait that follows it"},
    {0},
};

const struct command command_inject = {
    .name = "inject",
    .rank = 60,
    .summary = "rewrite a recording with finished call chains, for perf and its viewers",
    .usage = "[OPTION...] -o FILE [RECORDING]",
    .description =
        "Writes a perf.data in which each sample holds its unwound stack as a call chain, and no user "
        "registers or stack bytes. All other records and features are kept. Tools that cannot unwind "
        "the recording then show its true stacks, and a recording of snapshots becomes far smaller.\n\n"
        "perf shows missing callers as [gap], and ends a stack that is not whole with [truncated] or "
        "[incomplete]. Standard output and pipes get perf's pipe format.",
    .examples = "# Show a 32-bit ARM board's stacks in perf\n"
                "unspool inject --sysroot rootfs -o unwound.data\n"
                "perf report --symfs rootfs -i unwound.data\n"
                "# Never store the snapshots\n"
                "perf record --call-graph dwarf -o - ./app | unspool inject -i - -o perf.data",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_OUTPUT,
    .options = own_options,
    .declined = declined_options,
    .run = run,
};
