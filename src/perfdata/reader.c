#include "perfdata/reader.h"

#include "base/buffer.h"
#include "perfdata/deferred.h"
#include "perfdata/embedded.h"
#include "perfdata/events.h"
#include "perfdata/hybrid.h"
#include "perfdata/order.h"
#include "perfdata/uprobes.h"
#include "perfdata/waits.h"

#include <inttypes.h>

enum {
    /* Past these, the oldest records leave the queue although an older one might still come. */
    MAX_QUEUED_RECORDS = 1 << 20,
    MAX_QUEUED_BYTES = 1 << 30,
    MAX_QUEUED_BYTES_OF_SHARDS = 24 << 20, /* they are read in step, so they need little */
    SHARD_TURN_BYTES = 256 << 10,
    MAX_TRACING_DATA_SIZE = 256 << 20,
};

static const uint64_t max_deferral_ns = UINT64_C(60000000000);

struct open_shard {
    struct shard *shard;
    const char *name;
    uint64_t time; /* of its latest record */
};

struct reader {
    struct recording recording;
    struct container container;
    struct warnings *warnings;
    bool is_rereading;
    struct chunk_pool pool;

    ARRAY(struct open_shard) shards; /* those that have not ended; the one being read comes last */
    size_t turn_bytes;
    uint64_t ended_bytes;

    struct order_queue queue;
    uint64_t max_queued_bytes;
    uint64_t newest_time, round_time; /* the newest seen: so far, and when the last round ended */
    uint64_t settled_time;            /* nothing older is still to come */
    uint64_t forced_time;             /* of the last record that had to leave the queue early */
    struct chunk *lent_chunk;         /* of the record that the caller has */
    struct deferred_chains deferred;

    struct buffer tracing_data;
    size_t tracing_data_left;

    uint64_t sample_records, unreadable_samples, late_records;
    uint64_t lost_records, lost_by_final_count, lost_at_a_time, lost_other_records;
    bool has_flaw;
};

static void start_pass(struct reader *reader)
{
    const size_t count = reader->container.sources.count;
    for (size_t i = count; i--;) {
        const struct shard_source *source = &reader->container.sources.items[i];
        array_push(&reader->shards,
                   (struct open_shard){shard_create(source, &reader->pool), source->name, 0});
    }
    reader->max_queued_bytes = count > 1 && reader->container.features[FEATURE_COMPRESSED].offset
                                   ? MAX_QUEUED_BYTES_OF_SHARDS + (uint64_t)count * CHUNK_BLOCK_SIZE
                                   : MAX_QUEUED_BYTES;
}

static void end_pass(struct reader *reader)
{
    chunk_release(reader->lent_chunk);
    order_queue_deinit(&reader->queue);
    array_for_each (open, &reader->shards)
        shard_destroy(open->shard);
    array_deinit(&reader->shards);
    chunk_pool_deinit(&reader->pool);
    deferred_chains_deinit(&reader->deferred);
    buffer_deinit(&reader->tracing_data);
}

struct reader *reader_open(const struct reader_options *options, struct error *error)
{
    struct reader *reader = allocate(1, sizeof *reader);
    reader->warnings = options->warnings;
    reader->recording.name = options->name;
    reader->pool.is_frugal = options->is_frugal;
    if (!container_open(&reader->container, options->path, options->stream, options->will_rewind,
                        &reader->recording, error)) {
        reader_close(reader);
        return NULL;
    }
    /* A killed recording has lost its groups. Branch counters are of little use outside one. */
    const struct container *container = &reader->container;
    if (!container->is_pipe_format && !container->features[FEATURE_EVENT_DESC].offset &&
        reader->recording.events.count)
        events_group(&reader->recording, 0, reader->recording.events.count);
    start_pass(reader);
    return reader;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    end_pass(reader);
    container_close(&reader->container);
    recording_deinit(&reader->recording);
    free(reader);
}

void reader_rewind(struct reader *reader)
{
    end_pass(reader);
    *reader = (struct reader){.recording = reader->recording,
                              .container = reader->container,
                              .warnings = reader->warnings,
                              .pool.is_frugal = reader->pool.is_frugal,
                              .is_rereading = true};
    start_pass(reader);
}

const struct recording *reader_recording(const struct reader *reader)
{
    return &reader->recording;
}

const struct container *reader_container(const struct reader *reader)
{
    return &reader->container;
}

struct reader_totals reader_totals(const struct reader *reader)
{
    /* When perf ends, it reads how many samples each event lost: those of the LOST records, once more. */
    struct reader_totals totals = {
        .sample_records = reader->sample_records,
        .lost = MAX(reader->lost_records, reader->lost_by_final_count) + reader->lost_at_a_time,
        .bytes_read = reader->ended_bytes,
        .is_cut = reader->has_flaw || reader->container.is_cut || reader->container.is_unfinished,
    };
    for (size_t i = 0; i < reader->shards.count; i++)
        totals.bytes_read += shard_position(reader->shards.items[i].shard);
    for (size_t i = 0; i < reader->container.sources.count; i++)
        totals.bytes += reader->container.sources.items[i].end;
    return totals;
}

static void count_lost(struct reader *reader, const struct record *record)
{
    struct cursor body = record_body(record);
    if (record->type == PERF_RECORD_LOST) {
        const bool has_samples = cursor_u64(&body) != LOST_ID_OF_NO_SAMPLES;
        *(has_samples ? &reader->lost_records : &reader->lost_other_records) += cursor_u64(&body);
    } else if (!(record->misc & MISC_LOST_SAMPLES_FILTERED)) {
        *(record->time ? &reader->lost_at_a_time : &reader->lost_by_final_count) += cursor_u64(&body);
    }
}

static void collect_tracing_data(struct reader *reader, struct span piece)
{
    if (!reader->tracing_data_left)
        return;
    piece.size = MIN(piece.size, reader->tracing_data_left);
    buffer_append(&reader->tracing_data, piece.data, piece.size);
    reader->tracing_data_left -= piece.size;
    if (!reader->tracing_data_left) {
        recording_read_feature(&reader->recording, FEATURE_TRACING_DATA, buffer_span(&reader->tracing_data));
        buffer_deinit(&reader->tracing_data);
    }
}

static void expect_tracing_data(struct reader *reader, uint32_t size)
{
    if (size <= MAX_TRACING_DATA_SIZE && !reader->recording.tracing_data.size)
        reader->tracing_data_left = size;
}

static void collect_embedded_tracing_data(struct reader *reader, const struct record *record)
{
    const struct embedded embedded = embedded_in(record);
    if (embedded.kind != EMBEDDED_KIND_TRACING_DATA)
        return;
    struct cursor piece = cursor_over(embedded.bytes, record->swap);
    expect_tracing_data(reader, cursor_u32(&piece));
    collect_tracing_data(reader, cursor_take(&piece, cursor_left(&piece)));
}

/* What cannot wait until the record's turn comes. */
static void note_record(struct reader *reader, const struct record *record)
{
    struct cursor body = record_body(record);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        /* By its first sample, even a pipe has described its events. */
        if (!reader->sample_records++ && !reader->is_rereading) {
            hybrid_join_events(&reader->recording);
            uprobes_mark_events(&reader->recording);
            waits_mark_events(&reader->recording);
        }
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        count_lost(reader, record);
        break;
    case RECORD_CALLCHAIN_DEFERRED:
        deferred_chains_add(&reader->deferred, record_origin(&reader->recording, record).tid, record);
        break;
    case RECORD_FINISHED_ROUND:
        if (reader->container.sources.count == 1)
            reader->settled_time = reader->round_time;
        reader->round_time = reader->newest_time;
        break;
    case RECORD_HEADER_TRACING_DATA:
        expect_tracing_data(reader, cursor_u32(&body));
        break;
    case RECORD_PAYLOAD:
        collect_tracing_data(reader, record->bytes);
        break;
    default:
        collect_embedded_tracing_data(reader, record);
        if (!reader->is_rereading)
            recording_read_record(&reader->recording, record);
    }
}

static void choose_shard(struct reader *reader)
{
    reader->turn_bytes = 0;
    struct open_shard *current = &reader->shards.items[reader->shards.count - 1], *oldest = current;
    for (struct open_shard *open = current; open > reader->shards.items;)
        if ((--open)->time < oldest->time)
            oldest = open;
    const struct open_shard chosen = *oldest;
    *oldest = *current;
    *current = chosen;
}

static void end_shard(struct reader *reader)
{
    const struct open_shard *open = &reader->shards.items[--reader->shards.count];
    const uint64_t position = shard_position(open->shard);
    if (shard_flaw(open->shard)) {
        reader->has_flaw = true;
        warnings_add(reader->warnings,
                     "%s has %s at byte %" PRIu64 "; all before it was read, and nothing after", open->name,
                     shard_flaw(open->shard), position);
    }
    reader->ended_bytes += position;
    shard_destroy(open->shard);
    reader->turn_bytes = SHARD_TURN_BYTES;
}

static enum read_result read_in_file_order(struct reader *reader, struct record *record, struct error *error)
{
    for (; reader->shards.count; end_shard(reader)) {
        if (reader->turn_bytes >= SHARD_TURN_BYTES)
            choose_shard(reader);
        struct open_shard *open = &reader->shards.items[reader->shards.count - 1];
        const enum read_result result = shard_next(open->shard, record, error);
        if (result == READ_END)
            continue;
        if (result != READ_RECORD)
            return result;
        if (record->type < RECORD_HEADER_ATTR)
            record->time = record_time(&reader->recording, record);
        if (record->time == UINT64_MAX)
            record->time = 0;
        open->time = MAX(open->time, record->time);
        reader->newest_time = MAX(reader->newest_time, record->time);
        reader->turn_bytes += record->bytes.size;
        note_record(reader, record);
        return READ_RECORD;
    }
    return READ_END;
}

static bool is_queue_full(const struct reader *reader)
{
    return reader->queue.count >= MAX_QUEUED_RECORDS || reader->queue.bytes >= reader->max_queued_bytes;
}

static bool is_oldest_due(const struct reader *reader)
{
    return reader->queue.count && (order_queue_first_time(&reader->queue) <= reader->settled_time ||
                                   !reader->shards.count || is_queue_full(reader));
}

enum readiness {
    READY,
    UNREADABLE,
    AWAITS_CHAIN,
};

static ALWAYS_INLINE enum readiness prepare(struct reader *reader, const struct record *record,
                                            struct sample *sample)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        const struct event *event = event_of_sample(&reader->recording, record);
        if (!event || !sample_decode(record, event, sample, NULL) ||
            (UNLIKELY(event->wait_role == WAIT_ROLE_WHOLE) && !off_cpu_sample_unpack(sample))) {
            reader->unreadable_samples++;
            return UNREADABLE;
        }
        return !event->defers_user_chain || deferred_chains_complete(&reader->deferred, sample)
                   ? READY
                   : AWAITS_CHAIN;
    }
    struct task_record task;
    if (record->type == RECORD_CALLCHAIN_DEFERRED)
        deferred_chains_pass(&reader->deferred, record_origin(&reader->recording, record).tid, record);
    else if (record->type == PERF_RECORD_EXIT && task_record_decode(record, &task))
        deferred_chains_end_thread(&reader->deferred, task.tid);
    return READY;
}

static bool take_from_queue(struct reader *reader, struct record *record, struct sample *sample)
{
    while (is_oldest_due(reader)) {
        order_queue_peek(&reader->queue, reader->recording.swap, record);
        const enum readiness readiness = prepare(reader, record, sample);
        if (is_queue_full(reader))
            reader->forced_time = record->time;
        else if (readiness == AWAITS_CHAIN && reader->shards.count &&
                 reader->newest_time - record->time < max_deferral_ns)
            return false;
        order_queue_pop(&reader->queue, record);
        chunk_release(reader->lent_chunk);
        reader->lent_chunk = record->chunk;
        chunk_pool_touched(&reader->pool, record->bytes.size);
        if (readiness != UNREADABLE)
            return true;
    }
    return false;
}

static enum read_result finish(struct reader *reader, struct error *error)
{
    const struct container *container = &reader->container;
    const char *name = reader->recording.name;
    const char *damage = container->stream ? input_damage(container->stream) : NULL;
    reader->has_flaw |= damage != NULL;
    if (reader->sample_records && reader->sample_records == reader->unreadable_samples) {
        fail(error, "%s is damaged: none of its samples fits an event that it describes", name);
        return READ_FAILED;
    }
    if (damage)
        warnings_add(reader->warnings, "%s could be decompressed only in part: %s", name, damage);
    if (container->is_unfinished || container->is_cut)
        warnings_add(reader->warnings, "%s %s: %" PRIu64 " whole samples were read%s", name,
                     container->is_cut ? "is cut short" : "was never finished (was its recorder killed?)",
                     reader->sample_records,
                     reader->recording.machine_name
                         ? ""
                         : ", but its architecture and its table of build-ids are lost");
    if (container->expects_shards && container->sources.count == 1 && !reader->sample_records)
        warnings_add(reader->warnings,
                     "%s is only the header of a recording made with --threads: give the directory that "
                     "also holds data.0, data.1 and so on",
                     name);
    if (reader->unreadable_samples)
        warnings_add(reader->warnings, "%s: %" PRIu64 " %s left out", name, reader->unreadable_samples,
                     reader->unreadable_samples == 1 ? "sample is damaged or of no known event, and was"
                                                     : "samples are damaged or of no known event, and were");
    if (reader->lost_other_records)
        warnings_add(reader->warnings,
                     "%s: %" PRIu64
                     " records other than samples were lost while recording, so some names may be "
                     "missing or wrong",
                     name, reader->lost_other_records);
    if (reader->late_records)
        warnings_add(reader->warnings,
                     "%s: %" PRIu64 " records lie too far from their place in time to be sorted", name,
                     reader->late_records);
    return READ_END;
}

enum read_result reader_next(struct reader *reader, struct record *record, struct sample *sample,
                             struct error *error)
{
    while (!take_from_queue(reader, record, sample)) {
        const enum read_result result = read_in_file_order(reader, record, error);
        if (result == READ_END && reader->queue.count)
            continue;
        if (result != READ_RECORD)
            return result == READ_END ? finish(reader, error) : result;
        chunk_pool_touched(&reader->pool, record->bytes.size);
        if (record->time) {
            reader->late_records += record->time < reader->forced_time;
            order_queue_push(&reader->queue, record);
        } else if (prepare(reader, record, sample) != UNREADABLE) {
            break;
        }
    }
    return READ_RECORD;
}
