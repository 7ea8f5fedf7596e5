#include "remote/program.h"

#include "base/message.h"
#include "base/sink.h"
#include "record/report.h"
#include "record/system/child.h"
#include "remote/bootstrap.h"
#include "remote/relay.h"

#include <signal.h>

enum {
    LOGOUT_PATIENCE = 3000 /* milliseconds */
};

/* Without a cache there is nowhere to fetch to, and the recording is made all the same. */
static bool start_fetcher(struct relay *relay, struct error *error)
{
    const struct record_options *options = relay->options;
    if (!options->cache.limit)
        return true;
    struct buildid_cache cache;
    const bool has_cache = buildid_cache_init(&cache, options->cache.limit, error);
    if (!has_cache)
        tell(relay->console.name, "no binaries will be fetched: %s", error->message);
    const bool is_ready = !has_cache || fetcher_start(&relay->fetcher, &cache, options, error);
    buildid_cache_deinit(&cache);
    return is_ready;
}

static bool connect_to_board(struct relay *relay, struct error *error)
{
    const struct record_options *options = relay->options;
    signal(SIGCHLD, SIG_DFL);
    /* An output that cannot be written shows before any password is asked for. */
    return start_fetcher(relay, error) &&
           (relay->transcriber.output = record_output_create(options, error)) &&
           (relay->stop.signals = signals_open(error)) >= 0 &&
           ssh_open(&relay->ssh, options->ssh_host, error) && bootstrap(&relay->ssh, &relay->stop, error);
}

/* An empty message stands for one that the board's recorder has given. */
static bool finish_output(struct relay *relay, struct error *error)
{
    struct record_output *output = relay->transcriber.output;
    if (relay->has_lost_output) {
        *error = relay->output_error;
        return false;
    }
    if (!relay->transcriber.has_begun)
        return relay->has_ended && !relay->exit_status ? fail(error, "the board sent no recording")
                                                       : fail(error, "%s", "");
    if (is_failure_to_start(relay->exit_status) && record_output_is_on_probation(output))
        return fail(error, "%s is left as it was", relay->options->output);
    return record_output_finish(output, &relay->stop, error);
}

static int record(struct relay *relay, struct reporter *reporter)
{
    struct error error;
    record_output_listen(relay->transcriber.output, report_file, reporter);
    report_switch_signal(reporter->name, relay->options);
    relay_record(relay);
    /* A stream's reader may take long, and the link would not be kept alive meanwhile. */
    if (record_output_is_stream(relay->transcriber.output))
        relay_fetch_rest(relay);
    const bool is_whole = finish_output(relay, &error);
    relay_fetch_rest(relay);
    ssh_close(&relay->ssh, relay->has_lost_link ? 0 : LOGOUT_PATIENCE);
    console_deinit(&relay->console, &relay->stop);
    report_await_reader(&relay->stop);
    if (!relay->has_ended)
        tell(reporter->name, "%s", relay->link_error.message);
    if (is_whole)
        report_file(reporter, record_output_written(relay->transcriber.output), NULL);
    else if (error.message[0])
        tell(reporter->name, "%s", error.message);
    return relay->exit_status || (is_whole && relay->has_ended) ? relay->exit_status : EXIT_FAILURE;
}

int remote_record(const char *name, const struct record_options *options)
{
    struct relay relay = {.options = options,
                          .console = {.name = name,
                                      .keeps_off_output = is_standard_output(options->output),
                                      .forwards_input = options->command != NULL},
                          .stop.signals = -1};
    struct reporter reporter = {name, options->quiet};
    struct error error;
    int status = EXIT_FAILURE;
    if (connect_to_board(&relay, &error)) {
        status = record(&relay, &reporter);
    } else {
        ssh_close(&relay.ssh, relay.stop.signal ? 0 : LOGOUT_PATIENCE);
        tell(name, "%s", error.message);
    }
    relay_deinit(&relay);
    record_output_destroy(relay.transcriber.output);
    return status;
}
