#include "record/sampling/groups.h"

#include "base/cursor.h"
#include "perfdata/format.h"
#include "perfdata/writer.h"

static struct table *counts_of(struct group_reader *reader, uint32_t tid)
{
    struct table *counts = table_get_pointer(&reader->threads, tid);
    if (!counts) {
        counts = allocate(1, sizeof *counts);
        table_put_pointer(&reader->threads, tid, counts);
    }
    return counts;
}

bool group_reader_expand(struct group_reader *reader, const struct perf_event_attr *attr, bool is_inherited,
                         size_t ring_index, struct span record, record_handler *handler, void *context)
{
    struct cursor cursor = cursor_over(record, false);
    cursor_skip(&cursor, RECORD_HEADER_SIZE + 2 * sizeof(uint64_t) + sizeof(uint32_t)); /* id, ip, pid */
    const uint32_t tid = cursor_u32(&cursor);
    const uint64_t between = attr->sample_type & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU);
    cursor_take_array(&cursor, (uint64_t)__builtin_popcountll(between), sizeof(uint64_t));
    const struct span head = span_slice(record, 0, cursor.position);

    const size_t entry_size = (attr->read_format & READ_FORMAT_LOST ? 3 : 2) * sizeof(uint64_t);
    struct span entries = cursor_take_array(&cursor, cursor_u64(&cursor), entry_size);
    struct table *counts = counts_of(reader, is_inherited ? tid : 0);
    for (; entries.size; entries = span_from(entries, entry_size)) {
        struct cursor entry = cursor_over(entries, false);
        const uint64_t count = cursor_u64(&entry), id = cursor_u64(&entry);
        const uint64_t last = MAX(table_get(counts, id), 1) - 1;
        if (count == last)
            continue;
        struct buffer *sample = &reader->sample;
        sample->size = 0;
        buffer_append(sample, head.data, head.size);
        memcpy(sample->data + RECORD_HEADER_SIZE, &id, sizeof id);
        buffer_append_u64(sample, count > last ? count - last : count);
        buffer_append(sample, record.data + cursor.position, cursor_left(&cursor));
        record_end(sample);
        if (!handler(context, ring_index, buffer_span(sample)))
            return false;
        table_put(counts, id, MAX(count, count + 1));
    }
    return true;
}

void group_reader_note_exit(struct group_reader *reader, uint32_t tid)
{
    if (reader->threads.count)
        array_push(&reader->exited, (int)tid);
}

static void release(struct table *counts)
{
    if (counts)
        table_deinit(counts);
    free(counts);
}

void group_reader_end_round(struct group_reader *reader)
{
    array_for_each (tid, &reader->exited_before) {
        release(table_get_pointer(&reader->threads, (uint32_t)*tid));
        table_remove(&reader->threads, (uint32_t)*tid);
    }
    array_deinit(&reader->exited_before);
    reader->exited_before = reader->exited;
    reader->exited = (id_list){0};
}

void group_reader_deinit(struct group_reader *reader)
{
    for (size_t i = 0; i < reader->threads.capacity; i++)
        release((struct table *)(uintptr_t)reader->threads.slots[i].value);
    table_deinit(&reader->threads);
    array_deinit(&reader->exited);
    array_deinit(&reader->exited_before);
    buffer_deinit(&reader->sample);
}
