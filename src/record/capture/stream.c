#include "record/capture/stream.h"

#include "base/cursor.h"
#include "perfdata/events.h"
#include "process/finished/records.h"

#include <limits.h>
#include <sys/mman.h>

enum {
    MAX_NAME_SIZE = 15, /* the kernel's TASK_COMM_LEN, without the terminator */
};

void stream_init(struct stream *stream, struct record_output *output, const struct record_options *options,
                 const struct plan *plan)
{
    *stream = (struct stream){
        .output = output, .sample_type = plan->tracker.sample_type, .clock = event_clock(&plan->tracker)};
    array_for_each (event, &plan->events)
        events_add(&stream->planned, (struct span){(const uint8_t *)&event->attr, EVENT_ATTR_SIZE},
                   (struct span){0});
    stream->touched = touched_files_create(options, plan->arch);
    uint64_t kept_rate = 0;
    array_for_each (cpu, &plan->cpus)
        kept_rate += cpu->is_sampled && cpu->is_online ? options->kept_rate : 0;
    if (plan->unwinds)
        stream->finisher = finisher_create(plan->arch, kept_rate);
}

void stream_deinit(struct stream *stream)
{
    touched_files_destroy(stream->touched);
    finisher_destroy(stream->finisher);
    recording_deinit(&stream->planned);
    buffer_deinit(&stream->record);
    trimmed_sample_deinit(&stream->trimmed);
}

static size_t id_size(const struct stream *stream)
{
    return stream->sample_type & PERF_SAMPLE_IDENTIFIER ? sizeof(uint64_t) : 0;
}

/* What ends each record but a sample: pid and tid, the time, perhaps the processor, and perhaps an id. */
static size_t trailer_size(const struct stream *stream)
{
    return (stream->sample_type & PERF_SAMPLE_CPU ? 3 : 2) * sizeof(uint64_t) + id_size(stream);
}

struct span stream_split(const struct stream *stream, struct span record, struct origin *origin)
{
    const size_t fields_end = record.size - trailer_size(stream);
    struct cursor trailer = cursor_over(span_from(record, fields_end), false);
    *origin = (struct origin){.pid = cursor_u32(&trailer)};
    origin->tid = cursor_u32(&trailer);
    origin->time = cursor_u64(&trailer);
    origin->cpu = stream->sample_type & PERF_SAMPLE_CPU ? cursor_u32(&trailer) : 0;
    return span_slice(record, RECORD_HEADER_SIZE, fields_end - RECORD_HEADER_SIZE);
}

uint64_t stream_time_of(const struct stream *stream, const struct record *record)
{
    /* It follows pid and tid. In the samples of all events, only the id and the ip come before those. */
    const size_t task = record->type == PERF_RECORD_SAMPLE
                            ? RECORD_HEADER_SIZE + id_size(stream) + sizeof(uint64_t)
                            : record->bytes.size - trailer_size(stream);
    struct cursor time = cursor_over(span_from(record->bytes, task + sizeof(uint64_t)), false);
    return cursor_u64(&time);
}

uint64_t stream_sample_id(const struct stream *stream, struct span record)
{
    struct cursor body = cursor_over(span_from(record, RECORD_HEADER_SIZE), false);
    return stream->sample_type & PERF_SAMPLE_IDENTIFIER ? cursor_u64(&body) : 0;
}

bool stream_decode_sample(const struct stream *stream, size_t event, struct span record,
                          struct taken_sample *sample)
{
    return taken_sample_decode(record, stream->planned.events.items[event], sample);
}

static void set_recorded_id(const struct stream *stream, const struct taken_sample *sample,
                            struct buffer *head)
{
    if (stream->sample_type & PERF_SAMPLE_IDENTIFIER)
        memcpy(head->data + RECORD_HEADER_SIZE, &(uint64_t){recorded_id(sample->fields.event->index)},
               sizeof(uint64_t));
}

bool stream_add_sample(struct stream *stream, const struct taken_sample *sample)
{
    if (!stream->finisher || !(sample->fields.event->sample_type & PERF_SAMPLE_STACK_USER)) {
        touched_files_note_sample(stream->touched, &sample->fields, sample->fields.chain,
                                  sample->fields.user_stack.size);
        taken_sample_trim(sample, SIZE_MAX, &stream->trimmed);
        set_recorded_id(stream, sample, &stream->trimmed.head);
        record_output_add_pieces(stream->output, stream->trimmed.pieces, TRIMMED_PIECES);
        return true;
    }
    const uint64_t kept = finisher_totals(stream->finisher).kept;
    struct buffer *finished =
        finisher_finish(stream->finisher, sample->record, &sample->fields, &sample->layout);
    if (!finished)
        return false;
    struct cursor chain = cursor_over(span_from(buffer_span(finished), sample->layout.chain_start), false);
    touched_files_note_sample(stream->touched, &sample->fields,
                              cursor_take(&chain, cursor_u64(&chain) * sizeof(uint64_t)),
                              finisher_totals(stream->finisher).kept > kept);
    set_recorded_id(stream, sample, finished);
    record_output_add(stream->output, buffer_span(finished));
    return true;
}

void stream_add_chain_marks(struct stream *stream)
{
    struct chain_writer writer = {0};
    for (size_t i = 0; i < CHAIN_MARK_COUNT; i++) {
        chain_writer_name_mark(&writer, i, stream->planned.events.items[0], false);
        record_output_add(stream->output, buffer_span(&writer.record));
    }
    buffer_deinit(&writer.record);
}

static void add_built(struct stream *stream, uint64_t time)
{
    struct record record = {.time = time, .bytes = buffer_span(&stream->record)};
    record_read_header(&record, record.bytes.data);
    if (stream->finisher)
        finisher_note(stream->finisher, &record);
    touched_files_note_record(stream->touched, &record);
    record_output_add(stream->output, record.bytes);
}

static void append_task(struct stream *stream, const struct origin *origin)
{
    buffer_append_u32(&stream->record, origin->pid);
    buffer_append_u32(&stream->record, origin->tid);
}

static void append_text(struct stream *stream, struct span text)
{
    buffer_append(&stream->record, text.data, MIN(text.size, PATH_MAX - 1));
    buffer_append_char(&stream->record, 0);
    buffer_pad_to_8(&stream->record);
}

static void end_with_origin(struct stream *stream, const struct origin *origin)
{
    append_task(stream, origin);
    buffer_append_u64(&stream->record, origin->time);
    if (stream->sample_type & PERF_SAMPLE_CPU) {
        buffer_append_u32(&stream->record, origin->cpu);
        buffer_append_u32(&stream->record, 0);
    }
    if (stream->sample_type & PERF_SAMPLE_IDENTIFIER)
        buffer_append_u64(&stream->record, recorded_id(origin->event));
    record_end(&stream->record);
    add_built(stream, origin->time);
}

void stream_add(struct stream *stream, uint32_t type, uint16_t misc, struct span fields,
                const struct origin *origin)
{
    record_begin(&stream->record, type, misc);
    buffer_append(&stream->record, fields.data, fields.size);
    end_with_origin(stream, origin);
}

void stream_add_name(struct stream *stream, struct span name, const struct origin *origin)
{
    record_begin(&stream->record, PERF_RECORD_COMM, 0);
    append_task(stream, origin);
    append_text(stream, span_slice(name, 0, MIN(name.size, MAX_NAME_SIZE)));
    end_with_origin(stream, origin);
}

void stream_add_mapping(struct stream *stream, uint16_t mode, const struct task_mapping *mapping,
                        const struct build_id *id, const struct origin *origin)
{
    struct buffer *record = &stream->record;
    const int kind =
        (mapping->protection & PROT_EXEC ? 0 : MISC_MMAP_DATA) | (id->size ? MISC_MMAP_BUILD_ID : 0);
    record_begin(record, PERF_RECORD_MMAP2, (uint16_t)(mode | kind));
    append_task(stream, origin);
    buffer_append_u64(record, mapping->start);
    buffer_append_u64(record, mapping->size);
    buffer_append_u64(record, mapping->offset);
    if (id->size) {
        const uint8_t size[4] = {(uint8_t)MIN(id->size, BUILD_ID_RECORDED_SIZE)};
        buffer_append(record, size, sizeof size);
        buffer_append(record, id->bytes, BUILD_ID_RECORDED_SIZE);
    } else {
        buffer_append_u32(record, mapping->device_major);
        buffer_append_u32(record, mapping->device_minor);
        buffer_append_u64(record, mapping->inode);
        buffer_append_u64(record, mapping->inode_generation);
    }
    buffer_append_u32(record, mapping->protection);
    buffer_append_u32(record, mapping->flags);
    append_text(stream, mapping->path);
    end_with_origin(stream, origin);
}

void stream_add_embedded(struct stream *stream, const struct embedded *embedded)
{
    embedded_encode(embedded, &stream->record);
    add_built(stream, 0);
}

void stream_add_marker(struct stream *stream, uint32_t type)
{
    record_begin(&stream->record, type, 0);
    record_end(&stream->record);
    add_built(stream, 0);
}
