/* The ordering thread: it reads records, keeps the machine up to date, hands batches of samples to the
 * workers, and delivers what comes back. */
#include "base/prefetch.h"
#include "perfdata/embedded.h"
#include "perfdata/events.h"
#include "resolve/arch_guess.h"
#include "resolve/filter.h"
#include "resolve/private.h"
#include "resolve/stitch.h"
#include "resolve/workers.h"

enum {
    RECORDS_PER_PROGRESS = 1024,
    LOOK_AHEAD = 8,
};

struct run {
    struct resolver *resolver;
    const struct recording *recording;
    const struct sample_filter *filter;
    uint32_t max_stack;
    sample_handler *handler;
    void *context;

    struct workers *workers;
    struct batch *batch; /* the one being filled */

    struct stitcher *stitcher; /* null unless stitching */
    bool is_learning;          /* in the pass that only feeds the stitcher */

    bool is_target_described;
    struct arch_guess arch_guess;
    size_t builds_noted;
    struct table counter_values; /* the last of each counter, plus one */
};

static void count(struct resolver_summary *summary, const struct resolved_sample *resolved)
{
    const uint64_t time = resolved->sample->time;
    summary->first_time = summary->samples++ ? MIN(summary->first_time, time) : time;
    summary->last_time = MAX(summary->last_time, time);
    summary->ends[resolved->unwound->end]++;
    summary->with_gap += resolved->unwound->has_gap;
}

static bool deliver(struct run *run, const struct batch_item *item, const struct batch_result *result,
                    struct error *error)
{
    struct resolver *resolver = run->resolver;
    if (item->record.type != PERF_RECORD_SAMPLE)
        return resolver->on_record(run->context, &item->record, error);
    if (run->is_learning) {
        stitcher_learn(run->stitcher, &item->sample, &result->unwound);
        return true;
    }
    struct batch_result stitched;
    if (run->stitcher) {
        stitched = *result;
        if (stitcher_complete(run->stitcher, &item->sample, run->max_stack, &stitched.unwound)) {
            stitched.fingerprint = stack_fingerprint_of(&stitched.unwound);
            resolver->summary.stitched += stitched.unwound.count > result->unwound.count;
            result = &stitched;
        }
    }
    const struct resolved_sample resolved = {
        .sample = &item->sample,
        .comm = item->task.comm,
        .stack = stacks_intern(resolver->stacks, &result->unwound, result->fingerprint),
        .unwound = &result->unwound,
        .user_space = item->task.user_space,
        .record = &item->record,
    };
    count(&resolver->summary, &resolved);
    return !run->handler || run->handler(run->context, &resolved, error);
}

static bool deliver_batch(struct run *run, const struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->items.count; i++) {
        if (i + 3 * LOOK_AHEAD < batch->items.count)
            prefetch_element(&batch->results.items[i + 3 * LOOK_AHEAD], sizeof(struct batch_result));
        if (i + LOOK_AHEAD < batch->items.count)
            stacks_expect(run->resolver->stacks, batch->results.items[i + LOOK_AHEAD].fingerprint);
        if (!deliver(run, &batch->items.items[i], &batch->results.items[i], error))
            return false;
    }
    workers_recycle(run->workers);
    return true;
}

static bool hand_in(struct run *run, struct error *error)
{
    run->batch->kernel_arch = run->resolver->summary.arch;
    run->batch->max_stack = run->max_stack;
    run->batch->may_omit_frames = (!run->handler || run->resolver->options->only_counts) && !run->stitcher;
    run->batch->keeps_only_binaries = run->resolver->options->is_frugal && !run->stitcher;
    workers_hand_in(run->workers);
    run->batch = workers_open_batch(run->workers);
    return workers_have_room(run->workers) || deliver_batch(run, workers_take_back(run->workers), error);
}

/* Delivers all samples so far. What changes after this cannot reach them, however the threads were timed. */
static bool drain(struct run *run, struct error *error)
{
    if (run->batch->items.count && !hand_in(run, error))
        return false;
    for (const struct batch *batch; (batch = workers_take_back(run->workers));)
        if (!deliver_batch(run, batch, error))
            return false;
    return true;
}

static bool enqueue(struct run *run, const struct record *record, const struct sample *sample,
                    const struct task_view *task, struct error *error)
{
    batch_add(run->batch, record, sample, task);
    return !batch_is_full(run->batch) || hand_in(run, error);
}

static void describe_target(struct run *run, enum arch arch)
{
    const struct recording *recording = run->recording;
    const char *path = run->resolver->unpacked->input;
    const struct target target = {
        .arch = arch,
        .hostname = recording->hostname,
        .kernel_release = recording->kernel_release,
        .recording_path = strcmp(path, "-") == 0 ? NULL : path,
        .clock_is_monotonic = recording->events.count && recording->events.items[0]->uses_monotonic_clock,
    };
    binary_set_describe_target(run->resolver->binaries, &target);
    run->resolver->summary.arch = arch;
    run->is_target_described = true;
}

static enum arch stated_arch(const struct run *run)
{
    return run->resolver->options->arch ? run->resolver->options->arch : run->recording->arch;
}

/* By its first sample, even a pipe has said all that it will about its machine. */
static bool settle_target(struct run *run, const struct sample *sample, struct error *error)
{
    enum arch arch = stated_arch(run);
    if (!arch && !run->recording->machine_name)
        arch = arch_guess_update(&run->arch_guess, sample, run->resolver->binaries,
                                 run->resolver->unpacked->search.sysroot);
    if (run->is_target_described && !arch)
        return true;
    if (!drain(run, error))
        return false;
    describe_target(run, arch);
    return true;
}

static bool offer(struct run *run, const struct record *record, const struct sample *sample,
                  const struct task_view *task, struct error *error)
{
    if (sample_filter_passes(run->filter, sample, task->comm))
        return enqueue(run, record, sample, task, error);
    if (!run->is_learning)
        refused_samples_add(&run->resolver->summary.refused, sample, task->comm);
    return true;
}

/* How far a counter has moved since its last sample. An inherited one counts for each thread apart. */
static uint64_t advance_counter(struct run *run, const struct sample *sample, uint64_t id, uint64_t value)
{
    const uint64_t key = sample->event->is_inherited ? hash_u64(id) + (uint32_t)sample->tid : id;
    const uint64_t stored = table_get(&run->counter_values, key), last = stored ? stored - 1 : 0;
    table_put(&run->counter_values, key, MAX(value, value + 1));
    return value >= last ? value - last : value;
}

static bool take_sample(struct run *run, const struct record *record, struct sample *sample,
                        struct error *error)
{
    if (UNLIKELY(!run->resolver->summary.arch) && !settle_target(run, sample, error))
        return false;
    struct task_view task;
    task_table_view(run->resolver->tasks, sample->pid, sample->tid, &task);
    uint64_t id, value;
    if (!sample->counters.size || run->resolver->on_record || !sample_counter(sample, 0, &id, &value))
        return offer(run, record, sample, &task, error);

    /* The leader of a group samples for all of it: each counter that moved makes a sample of its own event.
     */
    struct sample member = *sample;
    for (size_t i = 0; sample_counter(sample, i, &id, &value); i++) {
        const struct event *event = event_by_id(run->recording, id);
        if (event && (member.period = advance_counter(run, sample, id, value))) {
            member.event = event;
            if (!offer(run, record, &member, &task, error))
                return false;
        }
    }
    return true;
}

static void note_builds(struct run *run)
{
    while (run->builds_noted < run->recording->builds.count) {
        const struct recorded_build *build = &run->recording->builds.items[run->builds_noted++];
        binary_set_note_build_id(run->resolver->binaries, build->path, &build->id);
    }
}

static bool take_embedded(struct run *run, const struct record *record, struct error *error)
{
    struct resolver *resolver = run->resolver;
    const struct embedded embedded =
        embedded_decode(span_from(record->bytes, RECORD_HEADER_SIZE), record->swap);
    if (embedded.kind == EMBEDDED_KIND_NONE)
        return true;
    if (!drain(run, error))
        return false;
    if (embedded.kind == EMBEDDED_KIND_INNER_PID)
        task_table_note_inner_pid(run->resolver->tasks, embedded.pid, embedded.inner_pid, embedded.time);
    else if (embedded.kind == EMBEDDED_KIND_TOO_NEW)
        warnings_add(resolver->warnings,
                     "%s is from a newer unspool-record: the files that it carries cannot be used",
                     run->recording->name);
    else if (!run->stitcher || run->is_learning)
        binary_set_embed(resolver->binaries,
                         embedded.kind == EMBEDDED_KIND_VDSO ? EMBEDDED_VDSO : EMBEDDED_KALLSYMS,
                         embedded.bytes);
    return true;
}

static bool take_other(struct run *run, const struct record *record, struct error *error)
{
    if (run->builds_noted < run->recording->builds.count) {
        if (!drain(run, error))
            return false;
        note_builds(run);
    }
    if (record->type == RECORD_HEADER_EVENT_TYPE && !take_embedded(run, record, error))
        return false;
    task_table_apply(run->resolver->tasks, record);
    return !run->resolver->on_record || run->is_learning || enqueue(run, record, NULL, NULL, error);
}

static bool take_pause(struct run *run, struct error *error)
{
    if (!drain(run, error))
        return false;
    if (run->resolver->on_pause)
        run->resolver->on_pause(run->context);
    return true;
}

static void report_progress(const struct resolver *resolver)
{
    if (!resolver->options->progress)
        return;
    const struct reader_totals totals = reader_totals(resolver->reader);
    resolver->options->progress(resolver->options->progress_context, totals.bytes_read, totals.bytes);
}

static bool take_all(struct run *run, struct error *error)
{
    struct record record;
    struct sample sample;
    for (size_t taken = 1;; taken++) {
        const enum read_result result = reader_next(run->resolver->reader, &record, &sample, error);
        if (result == READ_END || result == READ_FAILED)
            return result == READ_END && drain(run, error);
        const bool ok = result == READ_WAITING              ? take_pause(run, error)
                        : record.type == PERF_RECORD_SAMPLE ? take_sample(run, &record, &sample, error)
                                                            : take_other(run, &record, error);
        if (!ok)
            return false;
        if (taken % RECORDS_PER_PROGRESS == 0 || result == READ_WAITING)
            report_progress(run->resolver);
    }
}

static bool make_pass(struct run *run, struct error *error)
{
    task_table_destroy(run->resolver->tasks);
    run->resolver->tasks = task_table_create(run->resolver->binaries);
    run->batch = workers_open_batch(run->workers);
    const bool ok = take_all(run, error);
    table_deinit(&run->counter_values);
    return ok;
}

/* What is filtered out by time, processor, name or event still shows its thread's stack. */
static bool learn_stacks(struct run *run, struct error *error)
{
    const struct sample_filter *wanted = run->filter;
    const struct sample_filter threads = {.pids = wanted->pids, .tids = wanted->tids};
    run->filter = &threads;
    run->stitcher = stitcher_create();
    run->is_learning = true;
    const bool ok = make_pass(run, error);
    run->is_learning = false;
    run->filter = wanted;
    if (ok)
        reader_rewind(run->resolver->reader);
    return ok;
}

bool resolver_run(struct resolver *resolver, sample_handler *handler, void *context, struct error *error)
{
    const struct resolver_options *options = resolver->options;
    struct run run = {
        .resolver = resolver,
        .recording = reader_recording(resolver->reader),
        .filter = &options->filter,
        .max_stack = options->max_stack ? options->max_stack : DEFAULT_MAX_STACK,
        .handler = handler,
        .context = context,
        .workers = workers_create(options->jobs, options->is_frugal),
    };
    if (stated_arch(&run) && !reader_container(resolver->reader)->is_pipe_format)
        describe_target(&run, stated_arch(&run));
    note_builds(&run);

    const bool ok = (!options->stitch || learn_stacks(&run, error)) && make_pass(&run, error);
    workers_destroy(run.workers);
    stitcher_destroy(run.stitcher);
    if (!run.is_target_described)
        describe_target(&run, stated_arch(&run));

    const struct reader_totals totals = reader_totals(resolver->reader);
    resolver->summary.sample_records = totals.sample_records;
    resolver->summary.lost = totals.lost;
    resolver->summary.is_cut = totals.is_cut;
    return ok;
}
