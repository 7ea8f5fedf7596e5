#include "cli/counting.h"

#include "cli/messages.h"
#include "cli/terminal.h"
#include "output/summary.h"
#include "perfdata/waits.h"

static enum exit_status conclude(const struct invocation *invocation, const struct tally *tally)
{
    struct buffer text = {0};
    if (tally->other_events.count && !invocation->quiet) {
        summary_append_other_events(&text, tally);
        say("showing only %s; --event chooses another: %s", tally->event->name, buffer_string(&text));
        text.size = 0;
    }
    const struct resolver *resolver = store_resolver(tally->store);
    if (resolver && !invocation->resolving.waits && !invocation->quiet &&
        recording_has_waits(resolver_recording(resolver)))
        say("the recording has waits too: --weight off-cpu or wall counts them");
    buffer_printf(&text, " of %s", tally->event->name);
    if (!tally_counts_samples(tally))
        buffer_printf(&text, ", weighed in %s", tally_unit(tally));
    const enum exit_status status = invocation_conclude(invocation, &tally->summary, buffer_string(&text));
    buffer_deinit(&text);
    return status;
}

static bool count_samples(const struct invocation *invocation, struct resolver *resolver, struct store *store,
                          struct error *error)
{
    struct resolved_sample sample;
    enum pulled pulled;
    store_begin(store, resolver);
    while ((pulled = invocation_pull(invocation, resolver, &sample, error)) == PULLED_SAMPLE)
        store_add(store, &sample);
    return pulled == PULLED_END && invocation_require_samples(invocation, resolver, error);
}

static bool write_tally(const struct counting *counting, const struct tally *tally, struct sink *sink,
                        struct error *error)
{
    const pid_t pager = counting->uses_pager ? pager_start(sink) : 0;
    counting->write(tally, store_names(tally->store), counting->options, sink);
    return pager ? pager_finish(pager, sink, error) : sink_commit(sink, error);
}

enum exit_status counting_run(const struct invocation *invocation, const struct counting *counting)
{
    struct error error;
    struct sink sink;
    if (!invocation_open_output(invocation, counting->is_binary, &sink, &error))
        return invocation_failed(invocation, &error);

    const struct store_options storing = {.names = invocation->names,
                                          .by_thread = counting->by_thread,
                                          .by_cpu = counting->by_cpu,
                                          .by_address = counting->by_address,
                                          .with_times = counting->with_times};
    struct store *store = store_create(&storing, invocation->warnings);
    struct tally tally = {0};
    struct resolver_options options = invocation->resolving;
    options.frames = FRAMES_OF_EACH_STACK;
    options.adds_waits = counting->with_times;
    struct resolver *resolver = resolver_open(&options, invocation->warnings, &error);
    bool ok = resolver && count_samples(invocation, resolver, store, &error);
    if (ok) {
        tally_init(&tally, store,
                   &(struct query){.weight = invocation->weight, .by_state = counting->by_state});
        ok = tally.event || fail(&error, "no thread that passes the filters has time of that weight");
    }
    if (ok)
        ok = write_tally(counting, &tally, &sink, &error);
    else
        sink_abandon(&sink);
    const enum exit_status status = ok ? conclude(invocation, &tally) : invocation_failed(invocation, &error);
    tally_deinit(&tally);
    store_destroy(store);
    resolver_close(resolver);
    return status;
}
