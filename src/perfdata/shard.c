#include "perfdata/shard.h"

#include "base/memory.h"
#include "base/prefetch.h"
#include "input/decompressor.h"

enum {
    WINDOW_ALIGNMENT = 2 << 20, /* lets the kernel map huge pages of its cache whole */
    WINDOW_SIZE = 2 * WINDOW_ALIGNMENT + RECORD_MAX_SIZE + 1,
    PREFETCH_DISTANCE = 12,
    SAMPLE_HEAD_SIZE = 40, /* up to its time */
    /* Simpleperf's own records start here, and hold the upper half of their size in `misc`. */
    FIRST_SIMPLEPERF_RECORD = 0x8000,
    LAST_PLAUSIBLE_RECORD = 0xffff,
};

/* Records that are in memory and not yet taken. The last may be incomplete. */
struct window {
    struct chunk *chunk;
    size_t start, end;
    uint64_t payload_left; /* of the record taken last */
};

struct shard {
    struct shard_source source;
    struct chunk_pool *pool;
    struct window outer;
    uint64_t loaded; /* the position of the outer window's end */
    bool was_waiting;

    struct decompressor *zstd;
    struct span compressed; /* in the outer window */
    struct window inflated;

    const char *flaw;
};

struct shard *shard_create(const struct shard_source *source, struct chunk_pool *pool)
{
    struct shard *shard = allocate(1, sizeof *shard);
    shard->source = *source;
    shard->pool = pool;
    shard->loaded = source->start;
    return shard;
}

void shard_destroy(struct shard *shard)
{
    chunk_release(shard->outer.chunk);
    chunk_release(shard->inflated.chunk);
    decompressor_destroy(shard->zstd);
    free(shard);
}

uint64_t shard_position(const struct shard *shard)
{
    return shard->loaded - (shard->outer.end - shard->outer.start);
}

const char *shard_flaw(const struct shard *shard)
{
    return shard->flaw;
}

static uint64_t payload_size(const struct record *record)
{
    struct cursor body = record_body(record);
    if (record->type == RECORD_HEADER_TRACING_DATA)
        return cursor_u32(&body);
    if (record->type == RECORD_AUXTRACE)
        return cursor_u64(&body);
    return record->type >= FIRST_SIMPLEPERF_RECORD ? (uint64_t)record->misc << 16 : 0;
}

/* False if the window holds no whole record, or if what it holds is none: that sets the flaw. */
static ALWAYS_INLINE bool take_record(struct shard *shard, struct window *window, struct record *record)
{
    const size_t available = window->end - window->start;
    if (available < (window->payload_left ? 1 : RECORD_HEADER_SIZE))
        return false;
    const uint8_t *data = window->chunk->data + window->start;
    *record = (struct record){.type = RECORD_PAYLOAD, .swap = shard->source.swap, .chunk = window->chunk};
    if (UNLIKELY(window->payload_left)) {
        record->bytes = (struct span){data, (size_t)MIN(available, window->payload_left)};
        window->payload_left -= record->bytes.size;
    } else {
        record->bytes = (struct span){data, record_read_header(record, data)};
        if (record->bytes.size < RECORD_HEADER_SIZE || record->type > LAST_PLAUSIBLE_RECORD)
            shard->flaw = "bytes that are no record";
        if (shard->flaw || record->bytes.size > available)
            return false;
        if (record->type >= RECORD_HEADER_ATTR)
            window->payload_left = payload_size(record);
        /* Snapshots are all of one size, and each header would otherwise be a wait for memory. */
        const size_t ahead = record->bytes.size * PREFETCH_DISTANCE;
        prefetch(span_slice((struct span){data, available}, ahead, SAMPLE_HEAD_SIZE));
    }
    window->start += record->bytes.size;
    return true;
}

/* Makes sure that some bytes can be appended to the window, and that a whole record will fit. */
static void make_room(struct chunk_pool *pool, struct window *window)
{
    if (window->chunk && window->end < window->chunk->size)
        return;
    struct chunk *fresh = chunk_allocate(pool);
    if (window->chunk)
        memcpy(fresh->data, window->chunk->data + window->start, window->end - window->start);
    chunk_release(window->chunk);
    *window = (struct window){fresh, 0, window->end - window->start, window->payload_left};
}

static void start_inflating(struct shard *shard, const struct record *record)
{
    chunk_pool_touched(shard->pool, record->bytes.size);
    if (!shard->zstd)
        shard->zstd = decompressor_create(COMPRESSION_ZSTD);
    struct cursor body = record_body(record);
    const uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body);
    shard->compressed = cursor_take(&body, size);
    if (body.failed)
        shard->flaw = "a damaged compressed record";
}

static void inflate_some(struct shard *shard)
{
    struct window *window = &shard->inflated;
    make_room(shard->pool, window);
    window->end += decompressor_run(shard->zstd, &shard->compressed, window->chunk->data + window->end,
                                    window->chunk->size - window->end);
    if (decompressor_damage(shard->zstd))
        shard->flaw = "a damaged compressed record";
}

/* This and load_from_stream() give READ_RECORD when there are more bytes. */
static enum read_result load_from_file(struct shard *shard, struct error *error)
{
    const struct shard_source *source = &shard->source;
    if (shard->loaded >= source->end)
        return READ_END;
    const uint64_t position = shard_position(shard), offset = position - position % WINDOW_ALIGNMENT;
    const size_t size = (size_t)MIN(source->end - offset, WINDOW_SIZE);
    struct chunk *chunk = chunk_map(shard->pool, source->descriptor, offset, size);
    if (!chunk) {
        fail_errno(error, "cannot read %s", source->name);
        return READ_FAILED;
    }
    chunk_release(shard->outer.chunk);
    shard->outer = (struct window){chunk, (size_t)(position - offset), size, shard->outer.payload_left};
    shard->loaded = offset + size;
    return READ_RECORD;
}

static enum read_result load_from_stream(struct shard *shard, struct error *error)
{
    shard->was_waiting = !shard->was_waiting && !input_is_ready(shard->source.stream);
    if (shard->was_waiting)
        return READ_WAITING;
    struct window *window = &shard->outer;
    make_room(shard->pool, window);
    const size_t size = input_read_some(shard->source.stream, window->chunk->data + window->end,
                                        window->chunk->size - window->end);
    if (!size && !input_check(shard->source.stream, shard->source.name, error))
        return READ_FAILED;
    window->end += size;
    shard->loaded += size;
    return size ? READ_RECORD : READ_END;
}

static bool holds_a_part(const struct window *window)
{
    return window->start < window->end || window->payload_left;
}

static bool is_compressed(const struct record *record)
{
    return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

static NEVER_INLINE enum read_result find_record(struct shard *shard, struct record *record,
                                                 struct error *error)
{
    while (!shard->flaw) {
        if (shard->zstd && take_record(shard, &shard->inflated, record))
            return READ_RECORD;
        if (shard->zstd && (shard->compressed.size || decompressor_may_hold_output(shard->zstd))) {
            inflate_some(shard);
        } else if (take_record(shard, &shard->outer, record)) {
            if (!is_compressed(record))
                return READ_RECORD;
            start_inflating(shard, record);
        } else if (!shard->flaw) {
            const enum read_result result =
                (shard->source.stream ? load_from_stream : load_from_file)(shard, error);
            if (result == READ_END && (holds_a_part(&shard->outer) || holds_a_part(&shard->inflated)))
                shard->flaw = "half a record";
            if (result != READ_RECORD)
                return result;
        }
    }
    return READ_END;
}

/* Nearly every record of a plain recording is simply the next in the window. */
ALWAYS_INLINE enum read_result shard_next(struct shard *shard, struct record *record, struct error *error)
{
    if (LIKELY(!shard->zstd && !shard->flaw && take_record(shard, &shard->outer, record))) {
        if (LIKELY(!is_compressed(record)))
            return READ_RECORD;
        start_inflating(shard, record);
    }
    return find_record(shard, record, error);
}
