#include "perfdata/writer.h"

#include "base/array.h"
#include "base/cursor.h"
#include "perfdata/embedded.h"
#include "perfdata/format.h"

#include <zstd.h>

enum {
    BATCH_SIZE = 256 << 10, /* the compressor is flushed after this many bytes */
    /* perf inflates each compressed record into a buffer of the size that the file states. */
    INFLATED_LIMIT = 2 * BATCH_SIZE,
    MAX_COMPRESSED_PAYLOAD = (RECORD_MAX_SIZE & ~7) - RECORD_HEADER_SIZE,
    /* Bounds on zstd's tables, which keep its highest levels within a board's memory. */
    WINDOW_LOG = 20,
    MAX_TABLE_LOG = 17,
    FIRST_HUNGRY_LEVEL = 4,
};

struct written_event {
    struct buffer attr, ids;
};

struct writer {
    struct writer_options options;
    struct buffer *output;
    uint64_t size; /* of all output so far */

    ARRAY(struct written_event) events;
    size_t events_in_table;
    struct buffer features[FEATURE_BITS]; /* `data` is null for those that are absent */
    uint64_t trailer_size;

    bool has_begun, is_full;
    uint64_t attr_stride;
    struct file_section attrs, data;

    ZSTD_CCtx *compressor;
    size_t batch_size; /* bytes given to it since the last flush */
    bool is_in_frame;
    struct buffer compressed, header;
};

void record_begin(struct buffer *record, uint32_t type, uint16_t misc)
{
    const struct perf_event_header header = {.type = type, .misc = misc};
    record->size = 0;
    buffer_append(record, &header, sizeof header);
}

void record_end(struct buffer *record)
{
    buffer_pad_to_8(record);
    const uint16_t size = (uint16_t)record->size;
    memcpy(record->data + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void put_bytes(struct writer *writer, struct span bytes)
{
    buffer_append(writer->output, bytes.data, bytes.size);
    writer->size += bytes.size;
}

static void put_zeroes(struct writer *writer, size_t count)
{
    buffer_fill(writer->output, 0, count);
    writer->size += count;
}

static void append_number(const struct writer *writer, struct buffer *buffer, uint64_t value, size_t size)
{
    store_unsigned(buffer_extend(buffer, size), value, size, writer->options.swap);
}

static void put_number(struct writer *writer, uint64_t value, size_t size)
{
    append_number(writer, writer->output, value, size);
    writer->size += size;
}

static void put_record_header(struct writer *writer, uint32_t type, uint16_t misc, size_t payload_size)
{
    put_number(writer, type, 4);
    put_number(writer, misc, 2);
    put_number(writer, RECORD_HEADER_SIZE + payload_size, 2);
}

static size_t padded(size_t size)
{
    return size + (-size & 7);
}

static void put_padded(struct writer *writer, struct span bytes)
{
    put_bytes(writer, bytes);
    put_zeroes(writer, -bytes.size & 7);
}

static void put_attr_record(struct writer *writer, const struct written_event *event)
{
    const size_t room = (RECORD_MAX_SIZE - RECORD_HEADER_SIZE - event->attr.size) & ~(size_t)7;
    const struct span ids = span_slice(buffer_span(&event->ids), 0, MIN(event->ids.size, room));
    put_record_header(writer, RECORD_HEADER_ATTR, 0, event->attr.size + ids.size);
    put_bytes(writer, buffer_span(&event->attr));
    put_bytes(writer, ids);
}

static void put_build_id_records(struct writer *writer, struct span table)
{
    for (struct cursor cursor = cursor_over(table, writer->options.swap); cursor_left(&cursor);) {
        cursor_u32(&cursor);
        const uint16_t misc = cursor_u16(&cursor);
        const struct span entry = cursor_take(&cursor, (uint64_t)cursor_u16(&cursor) - RECORD_HEADER_SIZE);
        if (!entry.size || RECORD_HEADER_SIZE + padded(entry.size) > RECORD_MAX_SIZE)
            return;
        put_record_header(writer, RECORD_HEADER_BUILD_ID, misc, padded(entry.size));
        put_padded(writer, entry);
    }
}

/* Among a file's records, perf fails on its own record for this. */
static void put_embedded_tracing_data(struct writer *writer, struct span left)
{
    struct buffer piece = {0}, record = {0};
    while (left.size) {
        const size_t size = MIN(left.size, EMBEDDED_MAX_SIZE - sizeof(uint32_t));
        piece.size = 0;
        buffer_append_u32(&piece, (uint32_t)left.size);
        buffer_append(&piece, left.data, size);
        embedded_encode(&(struct embedded){.kind = EMBEDDED_KIND_TRACING_DATA, .bytes = buffer_span(&piece)},
                        &record);
        put_bytes(writer, buffer_span(&record));
        left = span_from(left, size);
    }
    buffer_deinit(&piece);
    buffer_deinit(&record);
}

static void put_feature_record(struct writer *writer, uint32_t id, struct span payload)
{
    if (id == FEATURE_AUXTRACE) /* perf refuses this index of file offsets in a pipe */
        return;
    if (id == FEATURE_BUILD_ID) {
        put_build_id_records(writer, payload);
    } else if (id == FEATURE_TRACING_DATA && !writer->options.is_pipe) {
        put_embedded_tracing_data(writer, payload);
    } else if (id == FEATURE_TRACING_DATA) {
        put_record_header(writer, RECORD_HEADER_TRACING_DATA, 0, 8);
        put_number(writer, padded(payload.size), 4);
        put_zeroes(writer, 4);
        put_padded(writer, payload);
    } else if (RECORD_HEADER_SIZE + 8 + padded(payload.size) <= RECORD_MAX_SIZE) {
        /* perf tells by its size which parts a topology has, and would take padding for one more. */
        const size_t size = id == FEATURE_CPU_TOPOLOGY ? payload.size : padded(payload.size);
        put_record_header(writer, RECORD_HEADER_FEATURE, 0, 8 + size);
        put_number(writer, id, 8);
        put_bytes(writer, payload);
        put_zeroes(writer, size - payload.size);
    }
}

static void put_feature_records(struct writer *writer)
{
    for (uint32_t id = 0; id < FEATURE_BITS; id++)
        if (writer->features[id].data)
            put_feature_record(writer, id, buffer_span(&writer->features[id]));
}

static void put_event_table(struct writer *writer)
{
    uint64_t ids_offset = writer->size;
    size_t attr_size = PERF_ATTR_SIZE_VER0;
    array_for_each (event, &writer->events) {
        put_bytes(writer, buffer_span(&event->ids));
        attr_size = MAX(attr_size, event->attr.size);
    }
    writer->attr_stride = attr_size + FILE_SECTION_SIZE;
    writer->attrs = (struct file_section){writer->size, writer->attr_stride * writer->events.count};
    writer->events_in_table = writer->events.count;
    array_for_each (event, &writer->events) {
        put_bytes(writer, buffer_span(&event->attr));
        put_zeroes(writer, attr_size - event->attr.size);
        put_number(writer, ids_offset, 8);
        put_number(writer, event->ids.size, 8);
        ids_offset += event->ids.size;
    }
}

static void encode_file_header(struct writer *writer)
{
    uint64_t words[FILE_HEADER_SIZE / 8] = {
        PERFDATA_MAGIC,     FILE_HEADER_SIZE,    writer->attr_stride, writer->attrs.offset,
        writer->attrs.size, writer->data.offset, writer->data.size,
    };
    uint64_t *const feature_map = words + COUNT_OF(words) - FEATURE_BITS / 64;
    for (size_t id = 0; id < FEATURE_BITS; id++)
        if (writer->features[id].data)
            feature_map[id / 64] |= UINT64_C(1) << id % 64;
    writer->header.size = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        append_number(writer, &writer->header, words[i], 8);
}

static void begin_file(struct writer *writer)
{
    const size_t header_position = writer->output->size;
    put_zeroes(writer, FILE_HEADER_SIZE);
    put_event_table(writer);
    writer->data.offset = writer->size;
    encode_file_header(writer);
    memcpy(writer->output->data + header_position, writer->header.data, FILE_HEADER_SIZE);
    if (writer->options.early_features)
        put_feature_records(writer);
    for (size_t id = 0; id < FEATURE_BITS; id++)
        if (writer->features[id].data)
            writer->trailer_size += FILE_SECTION_SIZE + writer->features[id].size;
}

static void begin_pipe(struct writer *writer)
{
    put_number(writer, PERFDATA_MAGIC, 8);
    put_number(writer, PIPE_HEADER_SIZE, 8);
    array_for_each (event, &writer->events)
        put_attr_record(writer, event);
    put_feature_records(writer);
}

static bool has_room(const struct writer *writer, uint64_t size)
{
    return !writer->options.max_size ||
           writer->size + size + writer->trailer_size <= writer->options.max_size;
}

static void begin(struct writer *writer)
{
    if (writer->has_begun || writer->options.is_headless)
        return;
    writer->has_begun = true;
    if (writer->options.is_pipe)
        begin_pipe(writer);
    else
        begin_file(writer);
    writer->is_full = !has_room(writer, 0);
}

static void start_compressor(struct writer *writer)
{
    const int level = writer->options.compression_level;
    writer->compressor = ZSTD_createCCtx();
    if (!writer->compressor)
        out_of_memory();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_windowLog, WINDOW_LOG);
    if (level >= FIRST_HUNGRY_LEVEL) {
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_hashLog, MAX_TABLE_LOG);
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_chainLog, MAX_TABLE_LOG);
    }

    const uint32_t version = 0, zstd = 1, ratio = 1;
    const uint32_t fields[] = {version, zstd, (uint32_t)level, ratio, INFLATED_LIMIT};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        append_number(writer, &writer->features[FEATURE_COMPRESSED], fields[i], 4);
}

struct writer *writer_create(const struct writer_options *options, struct buffer *output)
{
    struct writer *writer = allocate(1, sizeof *writer);
    writer->options = *options;
    writer->output = output;
    if (options->compression_level)
        start_compressor(writer);
    return writer;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    array_for_each (event, &writer->events) {
        buffer_deinit(&event->attr);
        buffer_deinit(&event->ids);
    }
    array_deinit(&writer->events);
    for (size_t id = 0; id < FEATURE_BITS; id++)
        buffer_deinit(&writer->features[id]);
    ZSTD_freeCCtx(writer->compressor);
    buffer_deinit(&writer->compressed);
    buffer_deinit(&writer->header);
    free(writer);
}

void writer_add_event(struct writer *writer, struct span attr, struct span ids)
{
    struct written_event event = {0};
    buffer_append(&event.attr, attr.data, attr.size);
    buffer_append(&event.ids, ids.data, ids.size);
    array_push(&writer->events, event);
    if (writer->has_begun && writer->options.is_pipe) {
        writer_flush(writer);
        put_attr_record(writer, &event);
    }
}

void writer_add_feature(struct writer *writer, uint32_t id, struct span payload)
{
    const bool describes_container = id == FEATURE_COMPRESSED || id == FEATURE_DIR_FORMAT;
    if (id >= FEATURE_BITS || describes_container)
        return;
    struct buffer *feature = &writer->features[id];
    feature->size = 0;
    buffer_grow(feature, payload.size); /* so that an empty one is present too */
    buffer_append(feature, payload.data, payload.size);
    if (writer->has_begun && writer->options.is_pipe) {
        writer_flush(writer);
        put_feature_record(writer, id, payload);
    }
}

static size_t size_as_records(size_t compressed_size)
{
    return compressed_size + (compressed_size / MAX_COMPRESSED_PAYLOAD + 1) * RECORD_HEADER_SIZE;
}

static bool surely_fits(const struct writer *writer, size_t extra)
{
    return has_room(writer, size_as_records(ZSTD_compressBound(writer->batch_size + extra)));
}

/* As in perf, all batches form one zstd frame that is only flushed, until writer_end_frame() ends it. */
static void compress(struct writer *writer, struct span bytes, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = {bytes.data, bytes.size, 0};
    size_t unflushed;
    do {
        ZSTD_outBuffer room = {buffer_extend(&writer->compressed, BATCH_SIZE), BATCH_SIZE, 0};
        unflushed = ZSTD_compressStream2(writer->compressor, &room, &input, directive);
        if (ZSTD_isError(unflushed)) /* with valid parameters nothing else can fail */
            out_of_memory();
        writer->compressed.size -= room.size - room.pos;
    } while (input.pos < input.size || (directive != ZSTD_e_continue && unflushed));
    writer->batch_size += bytes.size;
    writer->is_in_frame = directive != ZSTD_e_end;
}

static void put_batch(struct writer *writer, ZSTD_EndDirective directive)
{
    compress(writer, (struct span){0}, directive);
    writer->is_full = !has_room(writer, size_as_records(writer->compressed.size));
    for (struct span left = buffer_span(&writer->compressed); left.size && !writer->is_full;) {
        const size_t size = MIN(left.size, MAX_COMPRESSED_PAYLOAD);
        put_record_header(writer, RECORD_COMPRESSED, 0, size);
        put_bytes(writer, span_slice(left, 0, size));
        left = span_from(left, size);
    }
    writer->batch_size = writer->compressed.size = 0;
}

void writer_flush(struct writer *writer)
{
    begin(writer);
    if (writer->batch_size)
        put_batch(writer, ZSTD_e_flush);
}

void writer_end_frame(struct writer *writer)
{
    begin(writer);
    if (!writer->is_in_frame)
        return;
    /* perf takes a compressed record that inflates to nothing for damage. This filler means nothing to it. */
    if (!writer->batch_size) {
        const struct perf_event_header filler = {.type = RECORD_FINISHED_INIT, .size = sizeof filler};
        compress(writer, (struct span){(const uint8_t *)&filler, sizeof filler}, ZSTD_e_continue);
    }
    put_batch(writer, ZSTD_e_end);
}

void writer_add_encoded(struct writer *writer, struct span records)
{
    writer_end_frame(writer);
    put_bytes(writer, records);
}

void writer_add_pieces(struct writer *writer, const struct span *pieces, size_t count)
{
    begin(writer);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    if (!writer->compressor) {
        writer->is_full = writer->is_full || !has_room(writer, size);
        for (size_t i = 0; i < count && !writer->is_full; i++)
            put_bytes(writer, pieces[i]);
        return;
    }
    if (writer->batch_size + size > BATCH_SIZE || !surely_fits(writer, size))
        writer_flush(writer);
    for (size_t i = 0; i < count && !writer->is_full; i++)
        compress(writer, pieces[i], ZSTD_e_continue);
    if (!surely_fits(writer, 0)) /* so near the limit, only compressing the record tells */
        writer_flush(writer);
}

void writer_add_record(struct writer *writer, struct span record)
{
    writer_add_pieces(writer, &record, 1);
}

bool writer_is_full(const struct writer *writer)
{
    return writer->is_full;
}

static void put_feature_table(struct writer *writer)
{
    uint64_t offset = writer->size;
    for (size_t id = 0; id < FEATURE_BITS; id++)
        offset += writer->features[id].data ? FILE_SECTION_SIZE : 0;
    for (size_t id = 0; id < FEATURE_BITS; id++) {
        if (writer->features[id].data) {
            put_number(writer, offset, 8);
            put_number(writer, writer->features[id].size, 8);
            offset += writer->features[id].size;
        }
    }
    for (size_t id = 0; id < FEATURE_BITS; id++)
        put_bytes(writer, buffer_span(&writer->features[id]));
}

struct span writer_finish(struct writer *writer)
{
    writer_flush(writer);
    if (writer->options.is_pipe)
        return (struct span){0};
    if (writer->size == writer->data.offset) /* an empty data section would mean "interrupted" */
        put_record_header(writer, RECORD_FINISHED_ROUND, 0, 0);
    writer->data.size = writer->size - writer->data.offset;
    put_feature_table(writer);
    if (writer->events_in_table < writer->events.count)
        put_event_table(writer);
    encode_file_header(writer);
    return buffer_span(&writer->header);
}
