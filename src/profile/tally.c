#include "profile/tally.h"

#include <linux/perf_event.h>

static bool is_same_thread(const struct tally_thread *a, const struct tally_thread *b)
{
    return a->comm == b->comm && a->event == b->event && a->pid == b->pid && a->tid == b->tid &&
           a->cpu == b->cpu;
}

static const struct event *note_event(struct tally *tally, const struct event *event)
{
    const struct event *whole = event->on_all_cores;
    if (LIKELY(!whole))
        return event;
    array_extend(&tally->sampled_as, (size_t)whole->index + 1);
    const struct event **seen = &tally->sampled_as.items[whole->index];
    *seen = !*seen || *seen == event ? event : whole;
    return whole;
}

static const struct event *as_sampled(const struct tally *tally, const struct event *event)
{
    const struct event *seen =
        event->index < tally->sampled_as.count ? tally->sampled_as.items[event->index] : NULL;
    return seen ? seen : event;
}

static uint32_t find_thread(struct tally *tally, const struct resolved_sample *resolved)
{
    struct tally_thread thread;
    memset(&thread, 0, sizeof thread);
    thread.comm = resolved->task->comm;
    thread.event = note_event(tally, resolved->sample->event);
    if (tally->options.by_thread) {
        thread.pid = resolved->sample->pid;
        thread.tid = resolved->sample->tid;
    }
    if (tally->options.by_cpu)
        thread.cpu = resolved->sample->cpu;
    if (!tally->threads.keys.count || !is_same_thread(&thread, tally_thread(tally, tally->last_thread)))
        tally->last_thread = intern(&tally->threads, &thread, sizeof thread);
    return tally->last_thread;
}

/* Most stacks belong to one thread, whose row needs no hashing. */
static struct tally_row *find_row(struct tally *tally, uint32_t thread, uint32_t stack)
{
    /* Rows and stacks are both numbered on first sight, so this often spares a wait for memory. */
    if (stack < tally->rows.count && tally->rows.items[stack].stack == stack &&
        tally->rows.items[stack].thread == thread)
        return &tally->rows.items[stack];
    const uint64_t key = (uint64_t)thread << 32 | stack;
    array_extend(&tally->first_rows, (size_t)stack + 1);
    uint32_t *first = &tally->first_rows.items[stack];
    size_t number = *first;
    if (number && tally->rows.items[number - 1].thread != thread)
        number = (size_t)table_get(&tally->further_rows, key);
    if (!number) {
        array_push(&tally->rows, (struct tally_row){.thread = thread, .stack = stack});
        number = tally->rows.count;
        if (*first)
            table_put(&tally->further_rows, key, number);
        else
            *first = (uint32_t)number;
    }
    return &tally->rows.items[number - 1];
}

void tally_add(struct tally *tally, const struct resolved_sample *sample)
{
    struct tally_row *row = find_row(tally, find_thread(tally, sample), sample->stack);
    row->weight = add_weights(row->weight, tally->options.weigh_samples ? 1 : sample->sample->period);
    row->samples++;
}

/* In the recording's order, but with perf's side-band event last. */
static int compare_events(const void *a, const void *b)
{
    const struct event *events[] = {*(const struct event *const *)a, *(const struct event *const *)b};
    uint64_t ranks[2];
    for (size_t i = 0; i < 2; i++) {
        const bool is_dummy =
            events[i]->type == PERF_TYPE_SOFTWARE && events[i]->config == PERF_COUNT_SW_DUMMY;
        ranks[i] = (uint64_t)is_dummy << 32 | events[i]->index;
    }
    return COMPARE(ranks[0], ranks[1]);
}

static void choose_event(struct tally *tally)
{
    ARRAY(const struct event *) seen = {0};
    for (uint32_t i = 0; i < tally->threads.keys.count; i++)
        array_push(&seen, as_sampled(tally, tally_thread(tally, i)->event));
    array_sort(&seen, compare_events);
    array_for_each (event, &seen) {
        if (event == seen.items)
            tally->event = *event;
        else if (*event != event[-1])
            array_push(&tally->other_events, *event);
    }
    array_deinit(&seen);
}

static void summarize_rows(struct tally *tally)
{
    struct resolver_summary *summary = &tally->summary;
    summary->samples = summary->with_gap = summary->stitched = 0;
    memset(summary->ends, 0, sizeof summary->ends);
    const struct stacks *stacks = resolver_stacks(tally->resolver);
    array_for_each (row, &tally->rows) {
        const struct stack stack = stacks_get(stacks, row->stack);
        bool has_gap = false, is_stitched = false;
        for (uint32_t i = 0; i < stack.depth; i++) {
            const struct place place = stacks_get_place(stacks, stack.places[i]);
            has_gap |= place.kind == FRAME_GAP;
            is_stitched |= place.is_stitched;
        }
        summary->samples += row->samples;
        summary->ends[stack.end] += row->samples;
        summary->with_gap += has_gap ? row->samples : 0;
        summary->stitched += is_stitched ? row->samples : 0;
    }
}

void tally_finish(struct tally *tally, const struct resolver *resolver)
{
    choose_event(tally);
    size_t kept = 0;
    array_for_each (row, &tally->rows) {
        if (as_sampled(tally, tally_thread(tally, row->thread)->event) == tally->event) {
            tally->weight = add_weights(tally->weight, row->weight);
            tally->rows.items[kept++] = *row;
        }
    }
    tally->rows.count = kept;
    tally->resolver = resolver;
    tally->summary = *resolver_summary(resolver);
    if (tally->other_events.count)
        summarize_rows(tally);
}

void tally_deinit(struct tally *tally)
{
    array_deinit(&tally->rows);
    array_deinit(&tally->other_events);
    array_deinit(&tally->sampled_as);
    interner_deinit(&tally->threads);
    array_deinit(&tally->first_rows);
    table_deinit(&tally->further_rows);
}

const char *tally_unit(const struct tally *tally)
{
    return tally->options.weigh_samples ? "samples" : event_is_clock(tally->event) ? "nanoseconds" : "events";
}
