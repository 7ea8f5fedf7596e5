/* From the arguments to a command, with the checks that all commands share. */
#include "base/file.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/signals.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_dash(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool find_file(const char *path, int descriptor_for_dash, struct stat *status)
{
    return (is_dash(path) ? fstat(descriptor_for_dash, status) : stat(path, status)) == 0;
}

static bool is_pipe(const char *input)
{
    struct stat status;
    return find_file(input, STDIN_FILENO, &status) && S_ISFIFO(status.st_mode);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool overwrites(const char *output, const char *input)
{
    struct stat read, written;
    if (!input || !find_file(input, STDIN_FILENO, &read) || !find_file(output, STDOUT_FILENO, &written) ||
        !S_ISREG(written.st_mode))
        return false;
    if (!S_ISDIR(read.st_mode))
        return is_same_file(&read, &written);

    /* A directory recording is the files "data" and "data.N" in it. */
    char *path = realpath(output, NULL);
    char *folder = path ? path_folder(path) : NULL;
    const bool is_part = folder && stat(folder, &written) == 0 && is_same_file(&read, &written) &&
                         strcspn(path_name(path), ".") == 4 && strncmp(path_name(path), "data", 4) == 0;
    free(folder);
    free(path);
    return is_part;
}

static bool check_files(const struct invocation *invocation, struct error *error)
{
    const struct resolver_options *options = &invocation->resolving;
    const char *output = invocation->output ? invocation->output : "-";
    const char *inputs[] = {options->input, options->search.kallsyms, options->search.vmlinux};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (overwrites(output, inputs[i]))
            return fail(error, "will not write over the input, %s", is_dash(inputs[i]) ? output : inputs[i]);
    }
    if (is_dash(options->input) && isatty(STDIN_FILENO))
        return fail(error, "standard input is a terminal, not a recording");
    return true;
}

/* Percentages need the times of the first and the last sample, and so a pass of their own. */
static bool resolve_time_shares(struct invocation *invocation, const struct parsed_extras *extras,
                                struct error *error)
{
    struct resolver_options options = {.input = invocation->resolving.input,
                                       .search = invocation->resolving.search,
                                       .arch = invocation->resolving.arch,
                                       .max_stack = 1,
                                       .adds_waits = invocation->resolving.waits != WAITS_NONE,
                                       .frames = FRAMES_OF_EACH_STACK,
                                       .jobs = invocation->resolving.jobs};
    if (is_dash(options.input) || is_pipe(options.input))
        return fail(error, "--time cannot take percentages of a stream, whose length is not known");
    struct resolver *resolver = resolver_open(&options, NULL, error);
    if (!resolver)
        return false;
    struct resolved_sample sample;
    enum pulled pulled;
    do
        pulled = resolver_pull(resolver, &sample, error);
    while (pulled == PULLED_SAMPLE);
    const uint64_t start = resolver_summary(resolver)->first_time;
    const uint64_t length = MIN(resolver_summary(resolver)->last_time - start, (uint64_t)INT64_MAX);
    resolver_close(resolver);
    array_for_each (share, &extras->time_shares) {
        /* Neighbouring shares have no sample in common. */
        const struct time_range range = {
            start + (uint64_t)(share->first * (double)length),
            share->last < 1 ? start + (uint64_t)(share->last * (double)length) - 1 : UINT64_MAX,
        };
        array_push(&invocation->resolving.filter.times, range);
    }
    return pulled == PULLED_END;
}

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
    if (extras->time_shares.count && !resolve_time_shares(invocation, extras, &error))
        return invocation_failed(invocation, &error);
    invocation->resolving.with_progress = !invocation->quiet && isatty(STDERR_FILENO);
    if (is_pipe(invocation->resolving.input))
        signals_outlast_one_interrupt();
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
    array_deinit(&extras.time_shares);
    array_deinit(&invocation.given);
    arena_deinit(&invocation.strings);
    warnings_destroy(invocation.warnings);
    return status;
}

static bool is_option(const char *word, const char *letter, const char *name)
{
    return strcmp(word, letter) == 0 || strcmp(word, name) == 0;
}

int main(int argc, char **argv)
{
    signals_install();
    struct buffer text = {0};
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
