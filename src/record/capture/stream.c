#include "record/capture/stream.h"

#include "base/cursor.h"
#include "perfdata/format.h"

#include <limits.h>
#include <sys/mman.h>

struct span stream_split(const struct stream *stream, struct span record, struct origin *origin)
{
    const bool has_cpu = stream->sample_type & PERF_SAMPLE_CPU;
    const bool has_id = stream->sample_type & PERF_SAMPLE_IDENTIFIER;
    const size_t fields_end = record.size - 8 * (size_t)(2 + has_cpu + has_id);
    struct cursor trailer = cursor_over(span_from(record, fields_end), false);
    origin->pid = cursor_u32(&trailer);
    origin->tid = cursor_u32(&trailer);
    origin->time = cursor_u64(&trailer);
    origin->cpu = has_cpu ? cursor_u32(&trailer) : 0;
    return span_slice(record, RECORD_HEADER_SIZE, fields_end - RECORD_HEADER_SIZE);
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
        buffer_append_u64(&stream->record, recorded_id(0));
    record_end(&stream->record);
    record_output_add(stream->output, buffer_span(&stream->record));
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
    append_text(stream, span_slice(name, 0, MIN(name.size, 15)));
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
    record_output_add(stream->output, buffer_span(&stream->record));
}

void stream_add_marker(struct stream *stream, uint32_t type)
{
    record_begin(&stream->record, type, 0);
    record_end(&stream->record);
    record_output_add(stream->output, buffer_span(&stream->record));
}
