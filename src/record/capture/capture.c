#include "record/capture/capture.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "perfdata/format.h"
#include "perfdata/waits.h"
#include "record/capture/containers.h"
#include "record/capture/kernel.h"
#include "record/capture/metadata.h"

static void add_running_processes(struct capture *capture, const id_list *pids)
{
    array_for_each (pid, pids) {
        process_capture_add_running(&capture->processes, *pid, 0);
        if (capture->counters->plan->tracker.namespaces)
            containers_add_namespaces(&capture->stream, *pid);
    }
}

void capture_init(struct capture *capture, struct record_output *output, const struct record_options *options,
                  struct counters *counters, int command, struct warnings *warnings)
{
    const struct plan *plan = counters->plan;
    *capture = (struct capture){.counters = counters};
    stream_init(&capture->stream, output, options, plan);
    metadata_write(output, options, plan);
    if (plan->unwinds)
        stream_add_chain_marks(&capture->stream);
    /* A file that is about to end cannot wait for the kernel's symbols. */
    const bool ends_early = options->max_size || options->files.switch_size || options->files.switch_time;
    if (plan_samples_kernel(plan))
        capture->kernel = kernel_capture_create(&capture->stream, !ends_early, warnings);
    process_capture_init(&capture->processes, &capture->stream, plan->tracker.mmap_data);
    capture->processes.keeps_all_mappings = options->sampling.fields & PERF_SAMPLE_ADDR;
    if (plan->tracker.cgroup)
        containers_add_cgroups(&capture->stream);

    if (is_system_wide(options)) {
        id_list pids = {0};
        tasks_list_processes(&pids);
        add_running_processes(capture, &pids);
        array_deinit(&pids);
    } else if (is_attaching(options)) {
        add_running_processes(capture, &counters->processes);
    } else { /* sampling starts within exec, a moment before the kernel names the command */
        stream_add_name(&capture->stream, span_of_string(path_name(options->command[0])),
                        &(struct origin){.pid = (uint32_t)command, .tid = (uint32_t)command});
        if (plan->tracker.namespaces)
            containers_add_namespaces(&capture->stream, command);
    }
    stream_add_marker(&capture->stream, RECORD_FINISHED_INIT);
}

void capture_deinit(struct capture *capture)
{
    backlog_destroy(capture->backlog);
    kernel_capture_destroy(capture->kernel);
    process_capture_deinit(&capture->processes);
    recovery_deinit(&capture->recovery);
    stream_deinit(&capture->stream);
}

static void note_kernel_frames(struct capture *capture, const struct sample *sample)
{
    struct cursor chain = cursor_over(sample->chain, false);
    const uint64_t leaf[] = {PERF_CONTEXT_KERNEL, sample->ip};
    if (cursor_u64(&chain) == PERF_CONTEXT_KERNEL)
        kernel_capture_note(capture->kernel, sample->chain, sample->time);
    else if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        kernel_capture_note(capture->kernel, (struct span){(const uint8_t *)leaf, sizeof leaf}, sample->time);
}

static void add_sample(struct capture *capture, size_t ring_index, struct span record)
{
    const uint64_t id = stream_sample_id(&capture->stream, record);
    const size_t event = counters_event(capture->counters, id);
    struct taken_sample taken;
    const struct sample *sample = &taken.fields;
    if (record_output_is_full(capture->stream.output) ||
        !stream_decode_sample(&capture->stream, event, record, &taken) ||
        !counters_claim(capture->counters, id, (uint32_t)sample->tid, ring_index, event))
        return;
    capture->latest_time = MAX(capture->latest_time, sample->time);
    recovery_note_sample(&capture->recovery, (uint32_t)sample->pid, sample->time);
    if (capture->kernel)
        note_kernel_frames(capture, sample);
    if (stream_add_sample(&capture->stream, &taken))
        capture->totals.samples += !record_output_is_full(capture->stream.output);
    else
        losses_add_dropped(&capture->losses, &capture->stream,
                           &(struct backlog_losses){.samples = 1, .time = sample->time});
}

static void note_task(struct capture *capture, uint32_t type, struct span fields, uint64_t time)
{
    struct cursor cursor = cursor_over(fields, false);
    struct origin task = {.pid = cursor_u32(&cursor), .time = time};
    cursor_u32(&cursor); /* the parent */
    task.tid = cursor_u32(&cursor);
    counters_forget(capture->counters, task.tid);
    if (type == PERF_RECORD_FORK && task.pid == task.tid) {
        process_capture_add_inner_pid(&capture->processes, &task);
        recovery_note_start(&capture->recovery, task.pid, time);
    }
}

static void add_loss(struct capture *capture, struct span fields, const struct origin *origin)
{
    struct cursor count = cursor_over(span_from(fields, sizeof(uint64_t)), false);
    losses_add_reported(&capture->losses, &capture->stream, capture->counters, cursor_u64(&count), origin);
    if (capture->losses.in_rings.other_records || !counters_count_losses(capture->counters))
        capture->recovery.last_loss = MAX(capture->recovery.last_loss, origin->time);
}

/* What a thread had counted when it ended, for -s. */
static void add_counts(struct capture *capture, struct span record, struct span fields, struct origin origin)
{
    struct cursor id = cursor_over(span_from(record, record.size - sizeof(uint64_t)), false);
    origin.event = capture->stream.sample_type & PERF_SAMPLE_IDENTIFIER
                       ? counters_event(capture->counters, cursor_u64(&id))
                       : 0;
    struct cursor cursor = cursor_over(fields, false);
    const uint64_t thread = cursor_u64(&cursor);
    const struct planned_event *event = &capture->counters->plan->events.items[origin.event];
    cursor_skip(&cursor, event->is_read && !event->is_member ? sizeof(uint64_t) : 0); /* the group's size */
    const uint64_t recorded[] = {thread, cursor_u64(&cursor), recorded_id(origin.event)};
    stream_add(&capture->stream, PERF_RECORD_READ, 0,
               (struct span){(const uint8_t *)recorded, sizeof recorded}, &origin);
}

static bool add_record(void *context, size_t ring_index, struct span record)
{
    struct capture *capture = context;
    struct perf_event_header header;
    memcpy(&header, record.data, sizeof header);
    if (header.type == PERF_RECORD_SAMPLE) {
        add_sample(capture, ring_index, record);
        return true;
    }
    struct origin origin;
    const struct span fields = stream_split(&capture->stream, record, &origin);
    capture->latest_time = MAX(capture->latest_time, origin.time);
    if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2) {
        capture->totals.mappings++;
        process_capture_add_mapping(&capture->processes, &header, fields, origin);
    } else if (header.type == PERF_RECORD_LOST) {
        add_loss(capture, fields, &origin);
    } else if (header.type == PERF_RECORD_READ) {
        add_counts(capture, record, fields, origin);
    } else {
        stream_add(&capture->stream, header.type, header.misc, fields, &origin);
    }
    if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT)
        note_task(capture, header.type, fields, origin.time);
    if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC)
        recovery_note_start(&capture->recovery, origin.pid, origin.time);
    if (header.type == RECORD_KSYMBOL)
        kernel_capture_note_ksymbol(capture->kernel, fields, origin.time);
    capture->totals.throttles +=
        header.type == PERF_RECORD_THROTTLE && !is_switch_mark(cursor_over(fields, false));
    return true;
}

bool capture_start(struct capture *capture, struct rings *rings, struct error *error)
{
    return !capture->stream.finisher ||
           (capture->backlog = backlog_start(rings, capture->counters, &capture->stream, error));
}

int capture_descriptor(const struct capture *capture, const struct rings *rings, size_t index)
{
    if (!capture->backlog)
        return rings_descriptor(rings, index);
    return index ? -1 : backlog_descriptor(capture->backlog);
}

static bool take_backlog(struct capture *capture)
{
    const struct backlog_losses dropped = backlog_collect(capture->backlog);
    losses_add_dropped(&capture->losses, &capture->stream, &dropped);
    if (dropped.other_records && capture->counters->rings->tap)
        capture->counters->rings->tap->has_lost = true;
    if (dropped.other_records)
        capture->recovery.last_loss = MAX(capture->recovery.last_loss, dropped.time);
    finisher_start_round(capture->stream.finisher,
                         backlog_is_long(capture->backlog) || record_output_lags(capture->stream.output));
    return backlog_take(capture->backlog, add_record, capture);
}

void capture_drain(struct capture *capture, struct rings *rings)
{
    capture->losses.is_counted = false;
    kernel_capture_catch_up(capture->kernel, false);
    const bool has_records = capture->backlog ? take_backlog(capture)
                                              : counters_drain(capture->counters, rings, add_record, capture);
    touched_files_end_round(capture->stream.touched, capture->backlog);
    if (has_records) {
        recovery_describe(&capture->recovery, &capture->processes);
        capture->rounds_owed = 2; /* readers hold records back until the next round has ended too */
    }
    /* That way they also get the kernel's symbols first. */
    if (capture->rounds_owed && !kernel_capture_is_behind(capture->kernel)) {
        stream_add_marker(&capture->stream, RECORD_FINISHED_ROUND);
        capture->rounds_owed--;
    }
}

void capture_note_gap(struct capture *capture)
{
    capture->recovery.last_loss = clock_nanoseconds(capture->stream.clock);
}

void capture_conclude(struct capture *capture, struct rings *rings)
{
    if (capture->backlog)
        backlog_stop(capture->backlog);
    do
        capture_drain(capture, rings);
    while (capture->backlog && backlog_drain_rest(capture->backlog));
    kernel_capture_catch_up(capture->kernel, true);
    losses_add_unreported(&capture->losses, &capture->stream, capture->counters, capture->latest_time);
}
