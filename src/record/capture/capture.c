#include "record/capture/capture.h"

#include "base/cursor.h"
#include "base/file.h"
#include "perfdata/format.h"
#include "record/capture/kernel.h"
#include "record/capture/metadata.h"

static void add_running_processes(struct capture *capture, const id_list *pids)
{
    array_for_each (pid, pids)
        process_capture_add_running(&capture->processes, *pid, 0);
}

void capture_init(struct capture *capture, struct record_output *output, const struct record_options *options,
                  struct counters *counters, int command, struct warnings *warnings)
{
    const struct plan *plan = counters->plan;
    *capture =
        (struct capture){.stream = {.output = output, .sample_type = plan->events.items[0].attr.sample_type},
                         .counters = counters};
    metadata_write(output, options, plan);
    if (plan_samples_kernel(plan))
        capture->kernel = kernel_capture_create(&capture->stream, warnings);
    process_capture_init(&capture->processes, &capture->stream, plan->tracker.mmap_data);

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
    }
    stream_add_marker(&capture->stream, RECORD_FINISHED_INIT);
}

void capture_deinit(struct capture *capture)
{
    kernel_capture_destroy(capture->kernel);
    process_capture_deinit(&capture->processes);
    recovery_deinit(&capture->recovery);
    buffer_deinit(&capture->stream.record);
    buffer_deinit(&capture->sample);
}

/* Writes the sample whose other fields are in `head`, with only the valid bytes of its snapshot. `cursor` is
 * at that: its room, that many bytes, and how many of them are valid. */
static void write_trimmed(struct record_output *output, struct buffer *head, struct cursor *cursor)
{
    const struct span room = cursor_take(cursor, cursor_u64(cursor));
    const uint64_t reported = room.size ? cursor_u64(cursor) : 0;
    const uint64_t valid = MIN(reported, room.size);
    /* A snapshot that fills its room means that the stack goes on, so one that did not keeps a gap. */
    const size_t kept = (size_t)MIN((valid + 8) & ~UINT64_C(7), room.size), gap = kept - (size_t)valid;
    const uint64_t ending[] = {0, valid};
    const struct span tail = {(const uint8_t *)&ending[1] - gap, kept ? gap + sizeof valid : 0};

    buffer_append_u64(head, kept);
    const uint16_t size = (uint16_t)(head->size + valid + tail.size);
    memcpy(head->data + offsetof(struct perf_event_header, size), &size, sizeof size);
    const struct span pieces[] = {buffer_span(head), span_slice(room, 0, valid), tail};
    record_output_add_pieces(output, pieces, COUNT_OF(pieces));
}

static void add_sample(struct capture *capture, size_t ring_index, struct span record)
{
    const uint64_t type = capture->stream.sample_type;
    struct cursor cursor = cursor_over(record, false);
    cursor_skip(&cursor, RECORD_HEADER_SIZE);
    const uint64_t id = type & PERF_SAMPLE_IDENTIFIER ? cursor_u64(&cursor) : 0;
    cursor_skip(&cursor, sizeof(uint64_t)); /* ip */
    const uint32_t pid = cursor_u32(&cursor);
    size_t event;
    if (!counters_claim(capture->counters, id, cursor_u32(&cursor), ring_index, &event))
        return;
    const uint64_t time = cursor_u64(&cursor);
    capture->latest_time = MAX(capture->latest_time, time);
    recovery_note_sample(&capture->recovery, pid, time);
    cursor_take_array(&cursor, (uint64_t)__builtin_popcountll(type & (PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)),
                      8);
    const struct span chain = cursor_take_array(&cursor, cursor_u64(&cursor), 8);
    if (capture->kernel)
        kernel_capture_note(capture->kernel, chain, time);
    const uint64_t registers = capture->counters->plan->events.items[event].attr.sample_regs_user;
    if (registers && cursor_u64(&cursor) != PERF_SAMPLE_REGS_ABI_NONE)
        cursor_take_array(&cursor, (uint64_t)__builtin_popcountll(registers), 8);

    struct buffer *sample = &capture->sample;
    sample->size = 0;
    buffer_append(sample, record.data, cursor.position);
    if (type & PERF_SAMPLE_IDENTIFIER)
        memcpy(sample->data + RECORD_HEADER_SIZE, &(uint64_t){recorded_id(event)}, sizeof id);
    if (type & PERF_SAMPLE_STACK_USER)
        write_trimmed(capture->stream.output, sample, &cursor);
    else
        record_output_add(capture->stream.output, buffer_span(sample));
    capture->totals.samples += !record_output_is_full(capture->stream.output);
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

static void add_loss(struct capture *capture, uint64_t count, const struct origin *origin)
{
    const uint64_t fields[] = {recorded_id(0), count};
    stream_add(&capture->stream, PERF_RECORD_LOST, 0, (struct span){(const uint8_t *)fields, sizeof fields},
               origin);
    capture->totals.lost += count;
    capture->recovery.last_loss = MAX(capture->recovery.last_loss, origin->time);
}

static void add_record(void *context, size_t ring_index, struct span record)
{
    struct capture *capture = context;
    struct perf_event_header header;
    memcpy(&header, record.data, sizeof header);
    if (header.type == PERF_RECORD_SAMPLE) {
        add_sample(capture, ring_index, record);
        return;
    }
    struct origin origin;
    const struct span fields = stream_split(&capture->stream, record, &origin);
    capture->latest_time = MAX(capture->latest_time, origin.time);
    if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2) {
        process_capture_add_mapping(&capture->processes, &header, fields, origin);
    } else if (header.type == PERF_RECORD_LOST) {
        struct cursor count = cursor_over(span_from(fields, sizeof(uint64_t)), false);
        add_loss(capture, cursor_u64(&count), &origin);
    } else {
        stream_add(&capture->stream, header.type, header.misc, fields, &origin);
    }
    if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT)
        note_task(capture, header.type, fields, origin.time);
    if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC)
        recovery_note_start(&capture->recovery, origin.pid, origin.time);
    if (header.type == RECORD_KSYMBOL)
        kernel_capture_note_ksymbol(capture->kernel, fields, origin.time);
    capture->totals.throttles += header.type == PERF_RECORD_THROTTLE;
}

void capture_drain(struct capture *capture, struct rings *rings)
{
    if (!rings_drain(rings, add_record, capture))
        return;
    recovery_describe(&capture->recovery, &capture->processes);
    stream_add_marker(&capture->stream, RECORD_FINISHED_ROUND);
}

void capture_conclude(struct capture *capture)
{
    const uint64_t lost = counters_lost(capture->counters);
    if (lost > capture->totals.lost)
        add_loss(capture, lost - capture->totals.lost, &(struct origin){.time = capture->latest_time});
}
