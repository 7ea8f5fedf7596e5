#include "profile/tally.h"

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
    struct table named = {0}; /* kept events of one name share its pointer */
    array_for_each (other, &seen) {
        const struct event *event = (*other)->event;
        const bool is_alike = store_events_are_alike(chosen, *other);
        const uint64_t key = (uint64_t)(uintptr_t)event->name << 1 | is_alike;
        if (*other != chosen && !is_alike && (store_resolver(tally->store) || !table_get(&named, key)))
            array_push(&tally->other_events, event);
        else if (*other != chosen && is_alike && !table_get(&named, key))
            array_push(&tally->alike_events, event);
        table_put(&named, key, true);
    }
    table_deinit(&named);
    array_deinit(&seen);
    free(is_seen);
    return chosen;
}

/* Returns, for each thread of the table, its number in the tally plus one. */
static uint32_t *choose_threads(struct tally *tally, const struct row_table *table)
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
        struct store_thread key;
        memcpy(&key, thread, sizeof key);
        key.event = event_has_call_graphs(event->event);
        key.state = tally->query.by_state ? thread->state : THREAD_RUNNING;
        numbers[i] = intern(&merged, &key, sizeof key) + 1;
        if (numbers[i] > tally->threads.count)
            array_push(&tally->threads, (struct tally_thread){key.comm, key.host, event->event, key.recording,
                                                              key.pid, key.tid, key.cpu, key.state});
    }
    interner_deinit(&merged);
    return numbers;
}

static void take_rows(struct tally *tally, const struct row_table *table, const uint32_t *threads)
{
    const bool counts_samples = tally_counts_samples(tally);
    uint32_t *numbers = table->times.count ? allocate(table->rows.count, sizeof *numbers) : NULL;
    array_reserve(&tally->rows, table->rows.count);
    array_for_each (row, &table->rows) {
        if (threads[row->thread] == LEFT_OUT)
            continue;
        const uint64_t weight = counts_samples ? row->samples : row->weight;
        tally->weight = add_weights(tally->weight, weight);
        array_push(&tally->rows, (struct row){threads[row->thread] - 1, row->stack, weight, row->samples});
        if (numbers)
            numbers[row - table->rows.items] = (uint32_t)tally->rows.count;
    }
    array_reserve(&tally->times, table->times.count);
    for (size_t i = 0; numbers && i < table->times.count; i++) {
        const struct timed_row *timed = &table->times.items[i];
        if (numbers[timed->row] != LEFT_OUT)
            array_push(&tally->times, (struct timed_row){timed->time, counts_samples ? 1 : timed->weight,
                                                         numbers[timed->row] - 1});
    }
    free(numbers);
}

static void summarize_recordings(struct tally *tally)
{
    const struct query *query = &tally->query;
    tally->recording_count =
        query->recording_count ? query->recording_count : store_recording_count(tally->store);
    tally->recording = store_recording(tally->store, query->first_recording);
    struct resolver_summary *sum = &tally->summary;
    *sum = tally->recording.summary;
    for (uint32_t i = 1; i < tally->recording_count; i++) {
        const struct resolver_summary part =
            store_recording(tally->store, query->first_recording + i).summary;
        sum->sample_records += part.sample_records;
        sum->lost = add_weights(sum->lost, part.lost);
        sum->first_time = MIN(sum->first_time, part.first_time);
        sum->last_time = MAX(sum->last_time, part.last_time);
        sum->arch = sum->arch == part.arch ? part.arch : ARCH_UNKNOWN;
        sum->is_cut |= part.is_cut;
        sum->unseen_time += part.unseen_time;
        for (size_t state = 0; state < THREAD_STATE_COUNT; state++)
            sum->time_in_state[state] += part.time_in_state[state];
    }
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

void tally_init(struct tally *tally, const struct store *store, const struct query *query)
{
    *tally = (struct tally){.store = store, .query = *query};
    const struct row_table *table = store_rows(store);
    uint32_t *threads = choose_threads(tally, table);
    take_rows(tally, table, threads);
    free(threads);
    summarize_recordings(tally);
    uint64_t samples = 0;
    array_for_each (row, &tally->rows)
        samples += row->samples;
    if (tally->recording_count > 1 || samples != tally->summary.samples)
        summarize_rows(tally);
}

void tally_deinit(struct tally *tally)
{
    array_deinit(&tally->rows);
    array_deinit(&tally->times);
    array_deinit(&tally->threads);
    array_deinit(&tally->alike_events);
    array_deinit(&tally->other_events);
}

struct frame_numbers tally_frames(const struct tally *tally, const struct row *row)
{
    return names_of_stack(store_names(tally->store), tally_thread(tally, row->thread)->event,
                          store_stack(tally->store, row->stack));
}

bool tally_counts_time(const struct tally *tally)
{
    return tally->query.weight == WEIGHT_PERIOD ? event_is_clock(tally->event) : !tally_counts_samples(tally);
}

const char *tally_unit(const struct tally *tally)
{
    return tally_counts_samples(tally) ? "samples" : tally_counts_time(tally) ? "nanoseconds" : "events";
}
