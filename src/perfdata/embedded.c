#include "perfdata/embedded.h"

#include "base/cursor.h"
#include "perfdata/format.h"
#include "perfdata/writer.h"

static const uint8_t signature[8] = "UNSPOOL";

enum {
    INNER_PID_SIZE = 16,
    LEAST_RECORD_SIZE = 80, /* perf 7.3 warns of a shorter record of this type */
};

void embedded_encode(const struct embedded *embedded, struct buffer *record)
{
    const uint16_t version_and_kind[] = {EMBEDDED_VERSION, (uint16_t)embedded->kind};
    record_begin(record, RECORD_HEADER_EVENT_TYPE, 0);
    buffer_append(record, signature, sizeof signature);
    buffer_append(record, version_and_kind, sizeof version_and_kind);
    if (embedded->kind == EMBEDDED_KIND_INNER_PID) {
        buffer_append_u32(record, INNER_PID_SIZE);
        buffer_append_u64(record, embedded->time);
        buffer_append_u32(record, (uint32_t)embedded->pid);
        buffer_append_u32(record, (uint32_t)embedded->inner_pid);
    } else {
        buffer_append_u32(record, (uint32_t)embedded->bytes.size);
        buffer_append(record, embedded->bytes.data, embedded->bytes.size);
    }
    buffer_fill(record, 0, LEAST_RECORD_SIZE - MIN(record->size, LEAST_RECORD_SIZE));
    record_end(record);
}

static struct embedded decode_inner_pid(struct cursor cursor)
{
    struct embedded embedded = {.kind = EMBEDDED_KIND_INNER_PID, .time = cursor_u64(&cursor)};
    embedded.pid = (int32_t)cursor_u32(&cursor);
    embedded.inner_pid = (int32_t)cursor_u32(&cursor);
    return cursor.failed ? (struct embedded){0} : embedded;
}

struct embedded embedded_decode(struct span body, bool swap)
{
    struct cursor cursor = cursor_over(body, swap);
    if (!span_equals(cursor_take(&cursor, sizeof signature), (struct span){signature, sizeof signature}))
        return (struct embedded){0};
    if (cursor_u16(&cursor) > EMBEDDED_VERSION)
        return (struct embedded){.kind = EMBEDDED_KIND_TOO_NEW};
    const uint16_t kind = cursor_u16(&cursor);
    const struct span bytes = cursor_take(&cursor, cursor_u32(&cursor));
    if (kind == EMBEDDED_KIND_INNER_PID)
        return decode_inner_pid(cursor_over(bytes, swap));
    if (bytes.size &&
        (kind == EMBEDDED_KIND_VDSO || kind == EMBEDDED_KIND_KALLSYMS || kind == EMBEDDED_KIND_TRACING_DATA))
        return (struct embedded){.kind = (enum embedded_kind)kind, .bytes = bytes};
    return (struct embedded){0};
}

struct embedded embedded_in(const struct record *record)
{
    return record->type == RECORD_HEADER_EVENT_TYPE
               ? embedded_decode(span_from(record->bytes, RECORD_HEADER_SIZE), record->swap)
               : (struct embedded){.kind = EMBEDDED_KIND_NONE};
}
