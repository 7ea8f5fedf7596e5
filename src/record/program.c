#include "record/program.h"

#include "base/message.h"
#include "record/agent/agent.h"
#include "record/agent/channel.h"
#include "record/listing.h"
#include "record/report.h"
#include "record/session.h"
#include "record/system/shortages.h"
#include "record/usage.h"
#include "usage/help_text.h"

#include <stdio.h>

enum {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
};

/* For --help and --version. */
static int describe(const char *name, const char *examples, const struct record_options *options)
{
    struct buffer text = {0};
    if (options->wants_help) {
        help_append_usage(&text, name, RECORD_USAGE, RECORD_DESCRIPTION);
        help_append_options(&text, record_option_table());
        help_append_examples(&text, examples);
    } else {
        buffer_append_string(&text, "unspool-record " UNSPOOL_VERSION "\n");
    }
    return help_print(name, &text) ? 0 : STATUS_FAILED;
}

static int list(const char *name, const char *wanted)
{
    struct buffer text = {0};
    struct warnings *warnings = warnings_create();
    struct error error;
    const bool has_events = events_list(wanted, &text, warnings, &error);
    if (!has_events)
        tell(name, "%s", error.message);
    const bool is_printed = help_print(name, &text);
    report_warnings(name, warnings, true);
    return has_events && is_printed ? 0 : STATUS_FAILED;
}

static void finish_cache(const char *name, const struct session *session)
{
    struct warnings *warnings = warnings_create();
    touched_files_finish(session->capture.stream.touched, session->stop.signals, warnings);
    report_warnings(name, warnings, !session->options->quiet);
}

static bool prepare(const char *name, const struct record_options *options, struct session *session,
                    struct error *error)
{
    struct warnings *warnings = warnings_create();
    const bool is_ready = session_init(session, options, warnings, error);
    if (is_ready)
        report_await_reader(&session->stop);
    report_warnings(name, warnings, is_ready && !options->quiet);
    if (is_ready && options->sampling.is_verbose)
        report_plan(name, session);
    if (is_ready)
        report_switch_signal(name, options);
    if (is_ready && !options->quiet && !options->command)
        tell(name, "recording until Ctrl-C");
    return is_ready;
}

static int record(const char *name, const struct record_options *options)
{
    struct session session;
    struct error error;
    const bool is_ready = prepare(name, options, &session, &error);
    struct reporter reporter = {name, options->quiet};
    if (is_ready)
        record_output_listen(session.output, report_file, &reporter);
    const bool is_whole = is_ready && session_record(&session, &error);
    report_await_reader(&session.stop);
    if (!is_whole)
        tell(name, "%s", error.message);
    else if (!options->is_for_host)
        report_file(&reporter, record_output_written(session.output), NULL);
    if (is_whole && !options->quiet)
        report_snapshots(name, &session);
    if (is_whole)
        report_gaps(name, &session);
    report_losses(name, &session);
    const int status = session_end_command(&session);
    finish_cache(name, &session);
    session_deinit(&session);
    return status || is_whole ? status : STATUS_FAILED;
}

static int record_for_host(char **arguments, const char *output)
{
    const char *name = "unspool-record";
    struct record_options options;
    struct error error;
    if (record_options_parse(arguments, &options, &error) &&
        record_options_turn_to_board(&options, output, &error))
        return record(name, &options);
    tell(name, "%s", error.message);
    return STATUS_USAGE;
}

static int record_on_board(const struct record_program *program, const struct record_options *options)
{
    if (program->record_remotely)
        return program->record_remotely(program->name, options);
    tell(program->name, "--ssh needs all of unspool: use 'unspool record --ssh'");
    return STATUS_USAGE;
}

int record_main(const struct record_program *program, char **arguments)
{
    const char *name = program->name;
    shortages_start_noting();
    if (!program->record_remotely && arguments[0] && strcmp(arguments[0], AGENT_ARGUMENT) == 0)
        return agent_main(record_for_host);
    struct record_options options;
    struct error error;
    int status;
    if (!record_options_parse(arguments, &options, &error)) {
        tell(name, "%s", error.message);
        fprintf(stderr, "Try '%s --help'.\n", name);
        status = STATUS_USAGE;
    } else if (options.wants_help || options.wants_version) {
        status = describe(name, program->examples, &options);
    } else if (options.listed) {
        status = list(name, options.listed);
    } else {
        record_options_settle_cache(&options, program->uses_cache);
        status = options.ssh_host ? record_on_board(program, &options) : record(name, &options);
    }
    record_options_deinit(&options);
    return status;
}
