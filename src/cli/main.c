/* From the arguments to a command, and to its exit status. */
#include "base/file.h"
#include "base/shortage.h"
#include "cli/file_checks.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/recordings.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "symbol/time_limit.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static enum exit_status print_help(const struct command *command)
{
    struct buffer text = {0};
    help_append(&text, command);
    return help_show(&text);
}

static enum exit_status parse_and_run(struct invocation *invocation, struct parsed_extras *extras,
                                      char **arguments)
{
    struct error error;
    if (!options_parse(arguments, invocation, extras, &error))
        return invocation_misused(invocation, "%s", error.message);
    if (extras->wants_help)
        return print_help(invocation->command);
    if (invocation->command->groups & OPTIONS_INPUT && !check_files(invocation, &error))
        return invocation_failed(invocation, &error);
    if (invocation->inputs.count == 1) {
        if (!recordings_resolve_time_shares(invocation, &invocation->resolving, &error))
            return invocation_failed(invocation, &error);
        invocation->time_shares.count = 0;
    }
    invocation->resolving.with_progress = !invocation->quiet && isatty(STDERR_FILENO);
    array_for_each (input, &invocation->inputs) {
        if (recording_is_pipe(*input))
            signals_outlast_one_interrupt();
    }
    return invocation->command->run(invocation);
}

static enum exit_status run_command(const struct command *command, char **arguments)
{
    struct progress progress;
    progress_init(&progress);
    struct invocation invocation = {.command = command, .warnings = warnings_create(), .progress = &progress};
    struct parsed_extras extras = {0};
    const enum exit_status status = parse_and_run(&invocation, &extras, arguments);

    struct sample_filter *filter = &invocation.resolving.filter;
    array_deinit(&filter->events);
    array_deinit(&filter->pids);
    array_deinit(&filter->tids);
    array_deinit(&filter->cpus);
    array_deinit(&filter->comms);
    array_deinit(&filter->times);
    array_deinit(&extras.sysroots);
    array_deinit(&extras.debug_dirs);
    array_deinit(&invocation.time_shares);
    array_deinit(&invocation.inputs);
    array_deinit(&invocation.given);
    arena_deinit(&invocation.strings);
    warnings_destroy(invocation.warnings);
    return status;
}

static bool is_option(const char *word, const char *letter, const char *name)
{
    return strcmp(word, letter) == 0 || strcmp(word, name) == 0;
}

/* At once, so that no output takes its name. Other workers that meet the shortage too wait for the lock. */
static void end_for_shortage(const char *file)
{
    const int cause = errno;
    flockfile(stderr);
    say("cannot read %s: %s; %s", file, strerror(cause), shortage_remedy(cause));
    _exit(EXIT_FAILED);
}

int main(int argc, char **argv)
{
    file_reserve_standard();
    signals_install();
    shortage_handle_with(end_for_shortage);
    time_limits_enable();
    struct buffer text = {0};
    if (argc > 1 && strcmp(argv[1], "--no-pager") == 0) {
        pager_decline();
        argc--;
        argv++;
    }
    if (argc < 2) {
        help_append(&text, NULL);
        fputs(buffer_string(&text), stderr);
        buffer_deinit(&text);
        return EXIT_USAGE;
    }
    if (is_option(argv[1], "-h", "--help"))
        return (int)print_help(NULL);
    if (is_option(argv[1], "-v", "--version") || strcmp(argv[1], "version") == 0) {
        version_append(&text);
        return (int)help_show(&text);
    }
    const struct command *command = command_find(argv[1]);
    if (!command)
        return EXIT_USAGE;
    return command->run_unparsed ? command->run_unparsed(argv + 2) : (int)run_command(command, argv + 2);
}
