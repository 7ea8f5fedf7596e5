#include "cli/counting.h"

#include "cli/messages.h"
#include "cli/recordings.h"
#include "cli/terminal.h"
#include "output/summary.h"
#include "perfdata/waits.h"

enum {
    MAX_RECORDINGS_NAMED = 3,
};

/* Even -q does not hide that a result lacks a part. */
static void name_recordings_left_out(const struct tally *tally)
{
    const size_t count = tally->recordings_left_out.count, named = MIN(count, (size_t)MAX_RECORDINGS_NAMED);
    struct buffer names = {0};
    for (size_t i = 0; i < named; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", tally->recordings_left_out.items[i]);
    if (named < count)
        buffer_printf(&names, " and %zu more", count - named);
    if (count)
        say("left out: no samples of %s in %s", tally->event->name, buffer_string(&names));
    buffer_deinit(&names);
}

enum exit_status counting_conclude(const struct invocation *invocation, const struct tally *tally)
{
    name_recordings_left_out(tally);
    struct buffer text = {0};
    if (tally->other_events.count && !invocation->quiet) {
        summary_append_other_events(&text, tally);
        say("showing only %s; --event chooses another: %s", tally->event->name, buffer_string(&text));
        text.size = 0;
    }
    const struct resolver *resolver = store_resolver(tally->store);
    if (resolver && !invocation->resolving.waits && !tally->query.by_state && !invocation->quiet &&
        recording_has_waits(resolver_recording(resolver)))
        say("the recording has waits too: --weight off-cpu or wall counts them");
    summary_append_subject(&text, tally);
    if (!tally_counts_samples(tally))
        buffer_printf(&text, ", weighed in %s", tally_unit(tally));
    const enum exit_status status = invocation_conclude(invocation, &tally->summary, buffer_string(&text));
    buffer_deinit(&text);
    return status;
}

static bool write_tally(const struct counting *counting, const struct tally *tally, struct sink *sink,
                        struct error *error)
{
    const pid_t pager = counting->uses_pager ? pager_start(sink) : 0;
    counting->write(tally, counting->options, sink);
    return pager_finish(pager, sink, error);
}

bool counting_read(const struct invocation *invocation, const struct counting *counting,
                   struct counted *counted, struct error *error)
{
    const struct store_options storing = {.names = invocation->names,
                                          .by_thread = counting->by_thread,
                                          .by_cpu = counting->by_cpu,
                                          .by_cgroup = counting->by_cgroup,
                                          .by_host = counting->by_host || invocation->split == SPLIT_BY_HOST,
                                          .by_recording = invocation->split == SPLIT_BY_RECORDING,
                                          .by_address = counting->by_address,
                                          .with_times = counting->with_times};
    *counted = (struct counted){
        .store = store_create(&storing, invocation->warnings),
        .options = recordings_copy_options(&invocation->resolving, invocation->inputs.items[0])};
    struct resolver_options *options = &counted->options;
    options->adds_waits = counting->with_times;
    options->with_renewals = counting->needs_only_store && !counting->with_times && !invocation->findings;
    if (invocation->inputs.count == 1)
        counted->resolver = recordings_read_one(invocation, options, counted->store, error);
    if (invocation->inputs.count == 1 ? !counted->resolver
                                      : !recordings_keep(invocation, options, counted->store, error))
        return false;
    tally_init(&counted->tally, counted->store,
               &(struct query){
                   .weight = invocation->weight, .split = invocation->split, .by_state = counting->by_state});
    return counted->tally.event || fail(error, "no thread that passes the filters has time of that weight");
}

void counted_deinit(struct counted *counted)
{
    tally_deinit(&counted->tally);
    store_destroy(counted->store);
    resolver_close(counted->resolver);
    array_deinit(&counted->options.filter.times);
}

enum exit_status counting_run(const struct invocation *invocation, const struct counting *counting)
{
    struct error error;
    struct sink sink;
    if (!invocation_open_output(invocation, counting->is_binary, &sink, &error))
        return invocation_failed(invocation, &error);
    struct counted counted;
    bool ok = counting_read(invocation, counting, &counted, &error) &&
              (!counting->check || counting->check(&counted.tally, counting->options, &error));
    if (ok)
        ok = write_tally(counting, &counted.tally, &sink, &error);
    else
        sink_abandon(&sink);
    if (counting->shows_all_events)
        counted.tally.other_events.count = 0;
    const enum exit_status status =
        ok ? counting_conclude(invocation, &counted.tally) : invocation_failed(invocation, &error);
    counted_deinit(&counted);
    return status;
}
