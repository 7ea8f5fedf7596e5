#include "store/store.h"

#include "store/events.h"
#include "store/kept_stacks.h"

#include <sys/stat.h>

struct store {
    struct store_options options;
    struct names *names;

    /* The open recording. */
    const struct resolver *resolver;
    struct row_table open;
    struct row_table named; /* its rows from before the last renewal: kept stacks, but the events of `open` */
    ARRAY(uint32_t) event_numbers; /* plus one, by index in the recording */
    struct last_thread {
        const struct event *event;
        struct store_thread thread;
        uint32_t number;
    } last; /* that of the sample before, unless `event` is null */

    ARRAY(struct store_recording) recordings;
    struct row_table kept;
    struct kept_events events;
    struct kept_stacks *stacks;
    struct interner strings;
};

struct store *store_create(const struct store_options *options, struct warnings *warnings)
{
    struct store *store = allocate(1, sizeof *store);
    store->options = *options;
    store->names = names_create(NULL, &options->names, warnings);
    store->stacks = kept_stacks_create(options->by_address);
    return store;
}

void store_destroy(struct store *store)
{
    store_drop(store);
    names_destroy(store->names);
    array_deinit(&store->recordings);
    row_table_deinit(&store->kept);
    kept_events_deinit(&store->events);
    kept_stacks_destroy(store->stacks);
    interner_deinit(&store->strings);
    free(store);
}

void store_begin(struct store *store, const struct resolver *resolver)
{
    store->resolver = resolver;
    names_switch(store->names, resolver);
}

void store_drop(struct store *store)
{
    names_switch(store->names, NULL);
    row_table_deinit(&store->open);
    row_table_deinit(&store->named);
    array_deinit(&store->event_numbers);
    store->last.event = NULL;
    store->resolver = NULL;
}

static const char *keep_string(struct store *store, const char *text)
{
    return text ? intern_string(&store->strings, text) : NULL;
}

static uint32_t number_event(struct store *store, const struct event *event)
{
    const struct event *whole = event_on_any_core(event);
    array_extend(&store->event_numbers, (size_t)whole->index + 1);
    uint32_t *number = &store->event_numbers.items[whole->index];
    if (!*number) {
        array_push(&store->open.events, (struct store_event){.event = event});
        *number = (uint32_t)store->open.events.count;
    }
    if (store->open.events.items[*number - 1].event != event)
        store->open.events.items[*number - 1].event = whole;
    return *number - 1;
}

static void find_thread(struct store *store, const struct resolved_sample *resolved)
{
    const struct store_options *options = &store->options;
    const struct sample *sample = resolved->sample;
    struct store_thread *thread = &store->last.thread;
    if (store->last.event != sample->event) {
        const char *host = resolver_recording(store->resolver)->hostname;
        store->last.event = sample->event;
        thread->event = number_event(store, sample->event);
        thread->host = options->by_host || options->by_thread ? keep_string(store, host ? host : "") : NULL;
        thread->recording = options->by_recording ? (uint32_t)store->recordings.count : 0;
    }
    thread->comm = resolved->task->comm;
    thread->state = resolved->state;
    if (options->by_thread) {
        thread->pid = sample->pid;
        thread->tid = sample->tid;
    }
    if (options->by_cpu)
        thread->cpu = sample->cpu;
    if (options->by_cgroup)
        thread->cgroup =
            keep_string(store, table_get_pointer(&resolver_recording(store->resolver)->cgroups,
                                                 sample_cgroup(resolved->record, sample->event)));
    store->last.number = intern(&store->open.threads, thread, sizeof *thread);
}

static bool is_last_thread(const struct store *store, const struct resolved_sample *resolved)
{
    const struct store_thread *thread = &store->last.thread;
    const struct sample *sample = resolved->sample;
    return store->last.event == sample->event && thread->comm == resolved->task->comm &&
           thread->state == resolved->state && !store->options.by_cgroup &&
           (!store->options.by_thread || (thread->pid == sample->pid && thread->tid == sample->tid)) &&
           (!store->options.by_cpu || thread->cpu == sample->cpu);
}

void store_add(struct store *store, const struct resolved_sample *sample)
{
    if (!is_last_thread(store, sample))
        find_thread(store, sample);
    const uint32_t number = row_table_find(&store->open, store->last.number, sample->stack);
    struct row *row = &store->open.rows.items[number];
    row->weight = add_weights(row->weight, sample->sample->period);
    /* Of several events, an output may show only one. */
    if (!row->samples++ && store->open.events.count == 1)
        names_work_ahead(store->names);
    if (store->options.with_times)
        array_push(&store->open.times,
                   (struct timed_row){sample->sample->time, add_weights(0, sample->sample->period), number,
                                      sample->is_sum});
}

static void date_by_file(struct store_recording *described, const struct resolver *resolver)
{
    const struct resolver_summary *summary = resolver_summary(resolver);
    struct stat status;
    if (!binary_set_target(resolver_binaries(resolver))->recording_path ||
        stat(described->name, &status) != 0 || S_ISFIFO(status.st_mode) || status.st_mtim.tv_sec <= 0)
        return;
    described->dating = DATE_OF_FILE;
    described->date_offset = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec -
                             MAX(summary->last_time, summary->refused.last_time);
}

static struct store_recording describe_open(const struct store *store)
{
    const struct recording *recording = resolver_recording(store->resolver);
    struct store_recording described = {.name = recording->name,
                                        .hostname = recording->hostname,
                                        .machine_name = recording->machine_name,
                                        .kernel_release = recording->kernel_release,
                                        .command_line = recording->command_line,
                                        .summary = *resolver_summary(store->resolver)};
    described.summary.refused = (struct refused_samples){0};
    if (recording->has_date) {
        described.dating = DATE_RECORDED;
        described.date_offset = recording->date_offset;
    } else {
        date_by_file(&described, store->resolver);
    }
    return described;
}

static void keep_description(struct store *store, const uint32_t *events)
{
    struct store_recording kept = describe_open(store);
    const char **texts[] = {&kept.name, &kept.hostname, &kept.machine_name, &kept.kernel_release,
                            &kept.command_line};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = keep_string(store, *texts[i]);
    kept.event_count = (uint32_t)store->open.events.count;
    kept.events =
        interned(&store->strings, intern(&store->strings, events, kept.event_count * sizeof *events));
    kept.first_timed_row = store->kept.times.count;
    array_push(&store->recordings, kept);
}

/* Returns their new numbers, by the old. Without `events`, those keep their numbers. */
static uint32_t *copy_threads(struct store *store, const struct row_table *from, const uint32_t *events,
                              struct row_table *to)
{
    uint32_t *numbers = allocate(from->threads.keys.count, sizeof *numbers);
    for (uint32_t i = 0; i < from->threads.keys.count; i++) {
        struct store_thread thread;
        memcpy(&thread, row_table_thread(from, i), sizeof thread);
        thread.comm = keep_string(store, thread.comm);
        thread.event = events ? events[thread.event] : thread.event;
        numbers[i] = intern(&to->threads, &thread, sizeof thread);
    }
    return numbers;
}

static struct named_stack name_open_stack(const struct store *store, uint32_t number)
{
    const struct stack stack = stacks_get(resolver_stacks(store->resolver), number);
    return (struct named_stack){names_of_places(store->names, stack), stack.depth, stack.end};
}

static struct stack_quality judge_open_stack(const struct store *store, uint32_t number)
{
    const struct stacks *stacks = resolver_stacks(store->resolver);
    const struct stack stack = stacks_get(stacks, number);
    struct stack_quality quality = {.end = stack.end};
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct place place = stacks_get_place(stacks, stack_place(stack, i));
        quality.has_gap |= place.kind == FRAME_GAP;
        quality.is_stitched |= place.is_stitched;
    }
    return quality;
}

/* The stacks of the open rows get their names on the way. */
static void copy_rows(struct store *store, const struct row_table *from, const uint32_t *events,
                      struct row_table *to)
{
    uint32_t *threads = copy_threads(store, from, events, to),
             *rows = allocate(from->rows.count, sizeof *rows);
    for (size_t i = 0; i < from->rows.count; i++) {
        const struct row *row = &from->rows.items[i];
        const size_t first = from->first_rows.items[row->stack] - 1;
        const uint32_t stack = from != &store->open ? row->stack
                               : first < i
                                   ? to->rows.items[rows[first]].stack
                                   : kept_stacks_add(store->stacks, name_open_stack(store, row->stack),
                                                     judge_open_stack(store, row->stack));
        rows[i] = row_table_find(to, threads[row->thread], stack);
        struct row *sum = &to->rows.items[rows[i]];
        sum->weight = add_weights(sum->weight, row->weight);
        sum->samples += row->samples;
    }
    array_for_each (timed, &from->times)
        array_push(&to->times,
                   (struct timed_row){timed->time, timed->weight, rows[timed->row], timed->is_sum});
    free(threads);
    free(rows);
    kept_stacks_end_recording(store->stacks);
}

void store_keep(struct store *store)
{
    uint32_t *events =
        kept_events_add(&store->events, &store->kept, &store->open, resolver_recording(store->resolver),
                        (uint32_t)store->recordings.count);
    keep_description(store, events);
    copy_rows(store, &store->named, events, &store->kept);
    copy_rows(store, &store->open, events, &store->kept);
    free(events);
    store_drop(store);
}

void store_renew(struct store *store, struct resolver *resolver)
{
    copy_rows(store, &store->open, NULL, &store->named);
    struct row_table emptied = {.events = store->open.events};
    memset(&store->open.events, 0, sizeof store->open.events);
    row_table_deinit(&store->open);
    store->open = emptied;
    store->last.event = NULL;
    names_renew(store->names, resolver);
}

const struct resolver *store_resolver(const struct store *store)
{
    return store->recordings.count ? NULL : store->resolver;
}

const struct row_table *store_rows(const struct store *store)
{
    return store_resolver(store) ? &store->open : &store->kept;
}

uint32_t store_recording_count(const struct store *store)
{
    return store_resolver(store) ? 1 : (uint32_t)store->recordings.count;
}

struct store_recording store_recording(const struct store *store, uint32_t recording)
{
    return store_resolver(store) ? describe_open(store) : store->recordings.items[recording];
}

struct names *store_names(const struct store *store)
{
    return store->names;
}

struct named_stack store_stack(const struct store *store, uint32_t stack)
{
    return store_resolver(store) ? name_open_stack(store, stack) : kept_stacks_get(store->stacks, stack);
}

struct frame_numbers store_frames(const struct store *store, const struct event *event, uint32_t stack)
{
    return store_resolver(store)
               ? names_of_open_stack(store->names, event, stacks_get(resolver_stacks(store->resolver), stack))
               : names_of_stack(store->names, event, kept_stacks_get(store->stacks, stack));
}

struct stack_quality store_stack_quality(const struct store *store, uint32_t stack)
{
    return store_resolver(store) ? judge_open_stack(store, stack) : kept_stacks_quality(store->stacks, stack);
}
