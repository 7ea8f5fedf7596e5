#include "remote/transcriber.h"

#include "base/cursor.h"
#include "perfdata/format.h"

enum {
    MAX_HEADER_SIZE = 64 << 20,
    MAX_INFLATED_SIZE = 4 << 20, /* from one compressed record; the recorder stays far below */
    INFLATION_STEP = 256 << 10,
};

void transcriber_deinit(struct transcriber *transcriber)
{
    buffer_deinit(&transcriber->outer);
    buffer_deinit(&transcriber->inflated);
    decompressor_destroy(transcriber->zstd);
}

static bool fail_as_damaged(struct error *error)
{
    return fail(error, "the board sent what is no recording");
}

/* False, with nothing taken, unless a whole one is there. A size that no record has gives an empty one. */
static bool take_record(struct span *bytes, uint32_t *type, struct span *record)
{
    struct cursor header = cursor_over(*bytes, false);
    *type = cursor_u32(&header);
    cursor_u16(&header);
    uint64_t size = cursor_u16(&header);
    if (*type == RECORD_HEADER_TRACING_DATA && size >= RECORD_HEADER_SIZE + 8)
        size += cursor_u32(&header); /* its data follows it */
    const bool is_possible = size >= RECORD_HEADER_SIZE && size <= MAX_HEADER_SIZE;
    if (header.failed || (is_possible && size > bytes->size))
        return false;
    *record = span_slice(*bytes, 0, is_possible ? size : 0);
    *bytes = span_from(*bytes, record->size);
    return true;
}

static bool is_of_header(uint32_t type)
{
    return type == RECORD_HEADER_ATTR || type == RECORD_HEADER_FEATURE || type == RECORD_HEADER_TRACING_DATA;
}

static bool add_to_header(struct transcriber *transcriber, uint32_t type, struct span record)
{
    transcriber->header_size += MAX(record.size, 4096); /* each has a cost beside its bytes */
    if (transcriber->is_past_header || transcriber->header_size > MAX_HEADER_SIZE)
        return false;
    const struct span body = span_from(record, RECORD_HEADER_SIZE);
    struct cursor cursor = cursor_over(body, false);
    const uint32_t first = cursor_u32(&cursor), second = cursor_u32(&cursor);
    if (cursor.failed)
        return false;
    if (type != RECORD_HEADER_ATTR) {
        record_output_add_feature(transcriber->output,
                                  type == RECORD_HEADER_FEATURE ? first : FEATURE_TRACING_DATA,
                                  span_from(body, cursor.position));
        return true;
    }
    if (second < PERF_ATTR_SIZE_VER0 || second > body.size)
        return false;
    record_output_add_event(transcriber->output, span_slice(body, 0, second), span_from(body, second));
    return transcriber->has_event = true;
}

static bool add_record(struct transcriber *transcriber, uint32_t type, struct span record,
                       struct error *error)
{
    if (is_of_header(type))
        return add_to_header(transcriber, type, record) || fail_as_damaged(error);
    /* The others would change the meaning of the bytes after them. */
    if (!record.size || !transcriber->has_event || type == RECORD_AUXTRACE || type == RECORD_COMPRESSED ||
        type > RECORD_FINISHED_INIT)
        return fail_as_damaged(error);
    transcriber->is_past_header = true;
    record_output_add(transcriber->output, record);
    if (type != RECORD_FINISHED_INIT || transcriber->has_begun)
        return true;
    return transcriber->has_begun = record_output_begin(transcriber->output, error);
}

static bool add_compressed(struct transcriber *transcriber, struct span packed, struct error *error)
{
    struct buffer *inflated = &transcriber->inflated;
    if (!transcriber->zstd)
        transcriber->zstd = decompressor_create(COMPRESSION_ZSTD);
    while (packed.size || decompressor_may_hold_output(transcriber->zstd)) {
        uint8_t *room = buffer_extend(inflated, INFLATION_STEP);
        inflated->size -= INFLATION_STEP - decompressor_run(transcriber->zstd, &packed, room, INFLATION_STEP);
        if (decompressor_damage(transcriber->zstd) || inflated->size > MAX_INFLATED_SIZE)
            return fail_as_damaged(error);
    }
    struct span left = buffer_span(inflated), record;
    for (uint32_t type; take_record(&left, &type, &record);)
        if (!add_record(transcriber, type, record, error))
            return false;
    buffer_drop_front(inflated, inflated->size - left.size);
    return true;
}

bool transcriber_add(struct transcriber *transcriber, struct span bytes, struct error *error)
{
    struct buffer *outer = &transcriber->outer;
    buffer_append(outer, bytes.data, bytes.size);
    struct span left = buffer_span(outer), record;
    if (!transcriber->has_magic) {
        if (left.size < PIPE_HEADER_SIZE)
            return true;
        struct cursor header = cursor_over(left, false);
        if (cursor_u64(&header) != PERFDATA_MAGIC || cursor_u64(&header) != PIPE_HEADER_SIZE)
            return fail_as_damaged(error);
        left = span_from(left, PIPE_HEADER_SIZE);
        transcriber->has_magic = true;
    }
    for (uint32_t type; take_record(&left, &type, &record);)
        if (!(type == RECORD_COMPRESSED && record.size
                  ? add_compressed(transcriber, span_from(record, RECORD_HEADER_SIZE), error)
                  : add_record(transcriber, type, record, error)))
            return false;
    buffer_drop_front(outer, outer->size - left.size);
    return true;
}
