#include "output/summary.h"

#include <inttypes.h>

enum {
    MAX_EVENTS_NAMED = 12,
};

void summary_append_count(struct buffer *out, uint64_t count)
{
    if (count >= 1000) {
        summary_append_count(out, count / 1000);
        buffer_append_char(out, ',');
    }
    buffer_append_number(out, count % 1000, 10, count >= 1000 ? 3 : 0, '0');
}

void summary_append_samples(struct buffer *out, uint64_t count)
{
    summary_append_count(out, count);
    buffer_append_string(out, count == 1 ? " sample" : " samples");
}

static void append_duration(struct buffer *out, uint64_t nanoseconds)
{
    if (nanoseconds >= 1000000000)
        buffer_printf(out, "%.2f s", (double)nanoseconds / 1e9);
    else
        buffer_printf(out, "%.2f ms", (double)nanoseconds / 1e6);
}

void summary_append_amount(struct buffer *out, const char *unit, uint64_t weight)
{
    if (strcmp(unit, "samples") == 0) {
        summary_append_samples(out, weight);
    } else if (strcmp(unit, "events") == 0) {
        summary_append_count(out, weight);
        buffer_append_string(out, weight == 1 ? " event" : " events");
    } else {
        append_duration(out, weight);
    }
}

void summary_append_subject(struct buffer *out, const struct tally *tally)
{
    buffer_append_string(out, " of ");
    buffer_append_printable(out, tally->event->name);
    array_for_each (alike, &tally->alike_events) {
        buffer_append_string(out, " and ");
        buffer_append_printable(out, (*alike)->name);
    }
    if (tally->recording_count > 1) {
        buffer_append_string(out, " in ");
        summary_append_count(out, tally->recording_count);
        buffer_append_string(out, " recordings");
    }
}

void summary_append_totals(struct buffer *out, const struct tally *tally)
{
    summary_append_samples(out, tally->summary.samples);
    summary_append_subject(out, tally);
    if (!tally_counts_samples(tally)) {
        buffer_append_string(out, ", ");
        summary_append_amount(out, tally_unit(tally), tally->weight);
        buffer_append_string(out, " in all");
    }
    if (tally->summary.lost) {
        buffer_append_string(out, "; ");
        summary_append_samples(out, tally->summary.lost);
        buffer_append_string(out, " lost");
    }
    if (tally->summary.is_cut)
        buffer_append_string(out, tally->recording_count > 1 ? "; a recording was cut short"
                                                             : "; the recording was cut short");
}

void summary_append_share(struct buffer *out, uint64_t part, uint64_t whole)
{
    const double percent = percent_of(part, whole);
    if (part == 0 || part == whole)
        buffer_printf(out, "%.0f%%", percent);
    else if (percent < 0.1)
        buffer_append_string(out, "<0.1%");
    else
        buffer_printf(out, "%.1f%%", MIN(percent, 99.9));
}

void summary_append_quality(struct buffer *out, const struct resolver_summary *summary)
{
    const uint64_t *ends = summary->ends;
    if (ends[END_NOT_RECORDED] == summary->samples) {
        buffer_append_string(out, "no user call stacks were recorded");
        return;
    }
    summary_append_share(out, ends[END_ROOT], summary->samples);
    buffer_append_string(out, " of stacks complete");
    const struct {
        uint64_t count;
        const char *words;
    } shares[] = {
        {ends[END_TRUNCATED], "truncated"},
        {summary->samples - ends[END_ROOT] - ends[END_TRUNCATED] - ends[END_NOT_RECORDED], "incomplete"},
        {ends[END_NOT_RECORDED], "recorded without a user stack"},
        {summary->with_gap, "with a gap"},
        {summary->stitched, "stitched"},
    };
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        if (shares[i].count) {
            buffer_append_string(out, ", ");
            summary_append_share(out, shares[i].count, summary->samples);
            buffer_printf(out, " %s", shares[i].words);
        }
    }
}

void summary_append_thread_time(struct buffer *out, const struct resolver_summary *summary)
{
    static const char *const words[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = "running", [THREAD_BLOCKED] = "blocked", [THREAD_PREEMPTED] = "preempted"};
    uint64_t total = 0;
    buffer_append_string(out, "threads spent ");
    for (size_t state = 0; state < THREAD_STATE_COUNT; state++) {
        if (!summary->time_in_state[state])
            continue;
        buffer_append_string(out, total ? ", " : "");
        append_duration(out, summary->time_in_state[state]);
        buffer_printf(out, " %s", words[state]);
        total += summary->time_in_state[state];
    }
    if (summary->unseen_time) {
        buffer_append_string(out, "; ");
        summary_append_share(out, summary->unseen_time, total);
        buffer_append_string(out, " of that is [unseen], without a stack");
    }
}

void summary_append_other_events(struct buffer *out, const struct tally *tally)
{
    const size_t named = MIN(tally->other_events.count, (size_t)MAX_EVENTS_NAMED);
    for (size_t i = 0; i < named; i++) {
        buffer_append_string(out, i ? ", " : "");
        buffer_append_printable(out, tally->other_events.items[i]->name);
    }
    if (named < tally->other_events.count)
        buffer_printf(out, " and %zu more", tally->other_events.count - named);
}

static void append_refused_threads(struct buffer *out, const struct refused_samples *refused)
{
    buffer_append_string(out, "; its threads (name pid/tid): ");
    for (size_t i = 0; i < refused->thread_count; i++) {
        const struct refused_thread *thread = &refused->threads[i];
        buffer_printf(out, "%s%s %d/%d", i ? ", " : "", thread->comm, thread->pid, thread->tid);
    }
    if (refused->has_more_threads)
        buffer_append_string(out, " and more, which 'unspool report --sort pid,tid' lists");
}

void summary_append_refusal(struct buffer *out, const struct resolver *resolver,
                            const struct sample_filter *filter)
{
    const struct recording *recording = resolver_recording(resolver);
    const struct refused_samples *refused = &resolver_summary(resolver)->refused;
    buffer_printf(out, "%s has ", recording->name);
    summary_append_samples(out, resolver_summary(resolver)->sample_records);
    buffer_append_string(out, ", but none passes the filters");
    if (!refused->thread_count)
        return;
    if (filter->times.count) {
        buffer_printf(out,
                      "; they lie between %" PRIu64 ".%06" PRIu64 " and %" PRIu64 ".%06" PRIu64 " seconds",
                      refused->first_time / 1000000000, refused->first_time / 1000 % 1000000,
                      refused->last_time / 1000000000, refused->last_time / 1000 % 1000000);
        const uint64_t start = resolver_summary(resolver)->start_time;
        buffer_printf(out, ", the last at +%.6f", (double)(MAX(refused->last_time, start) - start) / 1e9);
    }
    if (filter->cpus.count && !refused->has_cpus)
        buffer_append_string(out, "; --cpu needs a recording made with -a, -C or --sample-cpu");
    for (size_t i = 0; filter->events.count && i < recording->events.count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "; its events: ", recording->events.items[i]->name);
    if (filter->pids.count || filter->tids.count || filter->comms.count)
        append_refused_threads(out, refused);
}
