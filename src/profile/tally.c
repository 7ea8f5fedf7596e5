#include "profile/tally.h"

#include "profile/recording_set.h"
#include "store/events.h"

#include <linux/perf_event.h>

enum {
    LEFT_OUT = 0, /* in a map to numbers plus one */
};

/* One event is chosen for each. */
enum part {
    PART_RUNNING,
    PART_WAITING,
    PART_COUNT,
};

/* Whether the query could take the thread's rows, if their event were chosen. */
static bool is_eligible(const struct query *query, const struct row_table *table,
                        const struct store_thread *thread)
{
    if (query->recording_count && thread->recording - query->first_recording >= query->recording_count)
        return false;
    if (table->events.items[thread->event].event->wait_role != WAIT_ROLE_THREAD_TIME)
        return query->weight == WEIGHT_PERIOD || query->weight == WEIGHT_SAMPLES;
    return query->weight == WEIGHT_WALL ||
           (query->weight == WEIGHT_OFF_CPU && thread->state != THREAD_RUNNING);
}

static enum part part_of(const struct store_thread *thread)
{
    return thread->state == THREAD_RUNNING ? PART_RUNNING : PART_WAITING;
}

/* In the order of the recordings and of their events, but with perf's side-band event last. */
static int compare_events(const void *first, const void *second)
{
    const struct store_event *events[] = {*(const struct store_event *const *)first,
                                          *(const struct store_event *const *)second};
    uint64_t ranks[2];
    for (size_t i = 0; i < 2; i++) {
        const struct event *event = events[i]->event;
        const bool is_dummy = event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY;
        ranks[i] = (uint64_t)is_dummy << 63 | (uint64_t)events[i]->first_recording << 24 | event->index;
    }
    return COMPARE(ranks[0], ranks[1]);
}

/* Null if no row of that part is eligible. */
static const struct store_event *choose_event(struct tally *tally, const struct row_table *table,
                                              enum part part)
{
    ARRAY(const struct store_event *) seen = {0};
    bool *is_seen = allocate(table->events.count, sizeof *is_seen);
    for (uint32_t i = 0; i < table->threads.keys.count; i++) {
        const struct store_thread *thread = row_table_thread(table, i);
        if (part_of(thread) == part && !is_seen[thread->event] && is_eligible(&tally->query, table, thread)) {
            is_seen[thread->event] = true;
            array_push(&seen, &table->events.items[thread->event]);
        }
    }
    array_sort(&seen, compare_events);
    const struct store_event *chosen = seen.count ? seen.items[0] : NULL;
    array_for_each (other, &seen)
        chosen = (*other)->event == tally->query.event ? *other : chosen;
    struct table named = {0}; /* kept events of one name share its pointer */
    array_for_each (other, &seen) {
        const struct event *event = (*other)->event;
        const bool is_alike = store_events_are_alike(chosen, *other);
        const uint64_t key = (uint64_t)(uintptr_t)event->name << 1 | is_alike;
        const bool is_news = *other != chosen && !table_get(&named, key);
        if (is_news && is_alike)
            array_push(&tally->alike_events, event);
        else if (is_news)
            array_push(&tally->other_events, event);
        table_put(&named, key, true);
    }
    table_deinit(&named);
    array_deinit(&seen);
    free(is_seen);
    return chosen;
}

static struct tally_thread describe_thread(const struct tally *tally, const struct store_thread *thread,
                                           const struct event *event)
{
    struct tally_thread described = {.comm = thread->comm,
                                     .host = thread->host,
                                     .cgroup = thread->cgroup,
                                     .event = event,
                                     .recording = thread->recording,
                                     .pid = thread->pid,
                                     .tid = thread->tid,
                                     .cpu = thread->cpu,
                                     .state = thread->state};
    if (tally->query.split == SPLIT_BY_HOST)
        described.part = *thread->host ? thread->host : "[unknown]";
    else if (tally->query.split == SPLIT_BY_RECORDING)
        described.part = store_recording(tally->store, thread->recording).name;
    return described;
}

/* Returns, for each thread of the table, its number in the tally plus one. `is_counted` is by event. */
static uint32_t *choose_threads(struct tally *tally, const struct row_table *table, bool *is_counted)
{
    const struct store_event *chosen[PART_COUNT];
    for (enum part part = 0; part < PART_COUNT; part++) {
        chosen[part] = choose_event(tally, table, part);
        if (chosen[part] && !tally->event)
            tally->event = chosen[part]->event;
    }
    uint32_t *numbers = allocate(table->threads.keys.count, sizeof *numbers);
    struct interner merged = {0};
    for (uint32_t i = 0; i < table->threads.keys.count; i++) {
        const struct store_thread *thread = row_table_thread(table, i);
        const struct store_event *event = &table->events.items[thread->event];
        if (!is_eligible(&tally->query, table, thread) ||
            !store_events_are_alike(chosen[part_of(thread)], event))
            continue;
        is_counted[thread->event] = true;
        struct store_thread key;
        memcpy(&key, thread, sizeof key);
        key.event = event_has_call_graphs(event->event);
        key.state = tally->query.by_state ? thread->state : THREAD_RUNNING;
        numbers[i] = intern(&merged, &key, sizeof key) + 1;
        if (numbers[i] > tally->threads.count)
            array_push(&tally->threads, describe_thread(tally, &key, event->event));
    }
    interner_deinit(&merged);
    return numbers;
}

static void take_times(struct tally *tally, const struct row_table *table, const uint32_t *rows)
{
    const uint32_t recordings = store_recording_count(tally->store);
    array_reserve(&tally->times, table->times.count);
    for (uint32_t i = 0; i < recordings; i++) {
        const struct store_recording recording = store_recording(tally->store, i);
        const uint64_t shift = recording_set_shift(tally, &recording);
        const size_t end =
            i + 1 < recordings ? store_recording(tally->store, i + 1).first_timed_row : table->times.count;
        for (size_t at = recording.first_timed_row; at < end; at++) {
            const struct timed_row *timed = &table->times.items[at];
            const uint64_t weight = tally_counts_samples(tally) ? 1 : timed->weight;
            if (rows[timed->row] != LEFT_OUT)
                array_push(&tally->times, (struct timed_row){timed->time + shift, weight,
                                                             rows[timed->row] - 1, timed->is_sum});
        }
    }
}

static void take_rows(struct tally *tally, const struct row_table *table, const uint32_t *threads)
{
    uint32_t *numbers = table->times.count ? allocate(table->rows.count, sizeof *numbers) : NULL;
    array_reserve(&tally->rows, table->rows.count);
    array_for_each (row, &table->rows) {
        if (threads[row->thread] == LEFT_OUT)
            continue;
        const uint64_t weight = tally_counts_samples(tally) ? row->samples : row->weight;
        tally->weight = add_weights(tally->weight, weight);
        array_push(&tally->rows, (struct row){threads[row->thread] - 1, row->stack, weight, row->samples});
        if (numbers)
            numbers[row - table->rows.items] = (uint32_t)tally->rows.count;
    }
    if (numbers)
        take_times(tally, table, numbers);
    free(numbers);
}

static void summarize_rows(struct tally *tally)
{
    struct resolver_summary *summary = &tally->summary;
    summary->samples = summary->with_gap = summary->stitched = 0;
    memset(summary->ends, 0, sizeof summary->ends);
    array_for_each (row, &tally->rows) {
        const struct stack_quality quality = store_stack_quality(tally->store, row->stack);
        summary->samples += row->samples;
        summary->ends[quality.end] += row->samples;
        summary->with_gap += quality.has_gap ? row->samples : 0;
        summary->stitched += quality.is_stitched ? row->samples : 0;
    }
}

/* Whoever asks by state shows the waits too, and so the events that those were made from. */
static void forget_events_of_waits(struct tally *tally)
{
    const uint64_t *times = tally->summary.time_in_state;
    if (!tally->query.by_state || !(times[THREAD_BLOCKED] || times[THREAD_PREEMPTED]))
        return;
    size_t kept = 0;
    array_for_each (event, &tally->other_events)
        if (!(*event)->wait_role)
            tally->other_events.items[kept++] = *event;
    tally->other_events.count = kept;
}

void tally_init(struct tally *tally, const struct store *store, const struct query *query)
{
    *tally = (struct tally){.store = store, .query = *query};
    const struct row_table *table = store_rows(store);
    bool *is_counted = allocate(table->events.count, sizeof *is_counted);
    uint32_t *threads = choose_threads(tally, table, is_counted);
    recording_set_summarize(tally, is_counted);
    forget_events_of_waits(tally);
    take_rows(tally, table, threads);
    free(threads);
    free(is_counted);
    uint64_t samples = 0;
    array_for_each (row, &tally->rows)
        samples += row->samples;
    if (store_recording_count(store) > 1 || samples != tally->summary.samples)
        summarize_rows(tally);
}

void tally_deinit(struct tally *tally)
{
    array_deinit(&tally->rows);
    array_deinit(&tally->times);
    array_deinit(&tally->threads);
    array_deinit(&tally->alike_events);
    array_deinit(&tally->other_events);
    array_deinit(&tally->recordings_left_out);
    free(tally->set_name);
}

struct frame_numbers tally_frames(const struct tally *tally, const struct row *row)
{
    return store_frames(tally->store, tally_thread(tally, row->thread)->event, row->stack);
}

bool tally_counts_time(const struct tally *tally)
{
    return tally->query.weight == WEIGHT_PERIOD ? event_is_clock(tally->event) : !tally_counts_samples(tally);
}

const char *tally_unit(const struct tally *tally)
{
    return tally_counts_samples(tally) ? "samples" : tally_counts_time(tally) ? "nanoseconds" : "events";
}
