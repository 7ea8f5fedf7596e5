#include "output/doctor.h"
#include "cli/command.h"
#include "cli/terminal.h"

#include <unistd.h>

static bool write_report(const struct invocation *invocation, struct resolver *resolver, const void *options,
                         struct sink *sink, struct error *error)
{
    (void)options;
    struct examination *examination = examination_create();
    struct resolved_sample sample;
    enum pulled pulled;
    while ((pulled = invocation_pull(invocation, resolver, &sample, error)) == PULLED_SAMPLE)
        examination_add(examination, &sample);
    const bool is_read = pulled == PULLED_END;
    if (is_read) {
        const struct doctor_report report = {
            .resolver = resolver,
            .diagnosis = examination_conclude(examination, resolver, invocation->warnings),
            .options = &invocation->resolving,
        };
        if (invocation_option(invocation, "json"))
            doctor_write_json(&report, &sink->buffer);
        else
            doctor_write_text(&report, isatty(sink->descriptor) && terminal_style().has_colour,
                              &sink->buffer);
    }
    examination_destroy(examination);
    return is_read;
}

static enum exit_status run(struct invocation *invocation)
{
    invocation->omits_closing_line = true;
    return invocation_stream(invocation, false, write_report, NULL);
}

static const struct command_option own_options[] = {
    {"json", 0, NULL, "write the report as JSON, with every finding and every place that was searched"},
    {0},
};

const struct command command_doctor = {
    .name = "doctor",
    .rank = 90,
    .summary = "say why stacks are short or unnamed, and what to change",
    .usage = "[OPTION...] [RECORDING]",
    .description =
        "Lists what keeps stacks from being whole and named, most costly first: the share of samples "
        "affected, where files were sought, and the remedy. Then it lists each binary with its state.\n\n"
        "Give it the same options as the command whose output was poor. The exit status is 0 whenever "
        "the recording could be read.",
    .examples = "# Find out why a board's stacks are hexadecimal\n"
                "unspool doctor --sysroot rootfs perf.data\n"
                "# List the files that are still wanted\n"
                "unspool doctor --json | jq -r '.binaries[] | select(.state == \"missing\") | .path'",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_OUTPUT,
    .options = own_options,
    .run = run,
};
