#include "record/capture/backlog.h"

#include "perfdata/events.h"
#include "perfdata/order.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 128 << 10, /* holds any record */
    /* In blocks. Only those that have been used take memory. */
    CAPACITY = 96,
    PAUSE_FROM = 24, /* while the rings have room to spare */
    LONG_FROM = 56,
    CUT_FROM = 68,
    SAMPLES_DROPPED_FROM = 80,
    CUT_SNAPSHOT_SIZE = 4096,
};

enum {
    SLICE_SIZE = 2 << 20,         /* of the records of all rings that are drained together */
    LEAST_SHARE = 64 << 10,       /* of one ring in that */
    MAX_SLICE_LENGTH = 200000000, /* in nanoseconds */
    PAUSE_GAP = 2,                /* in milliseconds */
};

/* Each record follows the index of its ring. */
typedef uint64_t record_prefix;

/* Whole records in one block. */
struct stretch {
    struct chunk *block;
    size_t start, end;
};

typedef ARRAY(struct stretch) stretch_list;

struct backlog {
    struct rings *rings;
    const struct counters *counters;
    const struct stream *stream;
    int ready_signal, stop_signal;
    pthread_t thread;
    bool is_running;
    uint8_t *memory;
    struct chunk blocks[CAPACITY];
    atomic_size_t blocks_in_use;

    pthread_mutex_t drain_lock; /* held while the rings are read; for what follows */
    struct stretch open;
    struct trimmed_sample trimmed;
    struct backlog_losses new_losses;
    uint64_t newest_time;
    struct slice {
        uint64_t length, end;           /* records after that time stay in their rings for now */
        uint64_t oldest_left;           /* of those; UINT64_MAX if there are none */
        size_t ring_index, size, share; /* the ring that is being read, what it gave, and what it may give */
    } slice;

    pthread_mutex_t lock; /* held only for moments; for what follows */
    ARRAY(struct chunk *) free_blocks;
    stretch_list drained;
    struct backlog_losses losses;
    uint64_t settled_time, taken_time;

    /* The taker's. A block has one reference of its own, and one for each record in the queue. */
    stretch_list collected;
    struct chunk *newest_block;
    struct order_queue queue;
    uint64_t due_time;
};

/* With the lock held. */
static void publish_open_stretch(struct backlog *self)
{
    if (self->open.end > self->open.start)
        array_push(&self->drained, self->open);
    self->open.start = self->open.end;
}

/* Null if the backlog is full. */
static uint8_t *make_room(struct backlog *self, size_t ring_index, size_t record_size)
{
    const size_t size = sizeof(record_prefix) + record_size;
    if (!self->open.block || self->open.end + size > BLOCK_SIZE) {
        if (self->blocks_in_use == CAPACITY)
            return NULL;
        pthread_mutex_lock(&self->lock);
        publish_open_stretch(self);
        self->open = (struct stretch){.block = self->free_blocks.items[--self->free_blocks.count]};
        self->blocks_in_use++;
        pthread_mutex_unlock(&self->lock);
    }
    uint8_t *room = self->open.block->data + self->open.end;
    memcpy(room, &(record_prefix){ring_index}, sizeof(record_prefix));
    self->open.end += size;
    self->slice.size += size;
    return room + sizeof(record_prefix);
}

static void add_sample(struct backlog *self, size_t ring_index, struct span record)
{
    const size_t in_use = self->blocks_in_use, limit = in_use >= CUT_FROM ? CUT_SNAPSHOT_SIZE : SIZE_MAX;
    const size_t event = counters_event(self->counters, stream_sample_id(self->stream, record));
    struct taken_sample sample;
    if (in_use >= SAMPLES_DROPPED_FROM || !stream_decode_sample(self->stream, event, record, &sample)) {
        self->new_losses.samples++;
        self->new_losses.time = self->newest_time;
        return;
    }
    self->new_losses.cut_snapshots += sample.fields.user_stack.size > limit;
    taken_sample_trim(&sample, limit, &self->trimmed);
    uint8_t *room = make_room(self, ring_index, self->trimmed.size);
    for (const struct span *piece = self->trimmed.pieces; piece < self->trimmed.pieces + TRIMMED_PIECES;
         piece++)
        if (piece->size)
            room = mempcpy(room, piece->data, piece->size);
}

static struct record record_of(const struct backlog *self, const uint8_t *start)
{
    struct record record = {.bytes.data = start};
    record.bytes.size = record_read_header(&record, start);
    record.time = stream_time_of(self->stream, &record);
    return record;
}

static bool add_record(void *context, size_t ring_index, struct span bytes)
{
    struct backlog *self = context;
    const struct record record = record_of(self, bytes.data);
    struct slice *slice = &self->slice;
    if (record.time > slice->end) {
        slice->oldest_left = MIN(slice->oldest_left, record.time);
        return false;
    }
    if (ring_index != slice->ring_index)
        slice->size = 0;
    slice->ring_index = ring_index;
    if (slice->size > slice->share)
        slice->end = record.time;
    self->newest_time = MAX(self->newest_time, record.time);
    if (record.type == PERF_RECORD_SAMPLE) {
        add_sample(self, ring_index, bytes);
        return true;
    }
    uint8_t *room = make_room(self, ring_index, bytes.size);
    if (room) {
        memcpy(room, bytes.data, bytes.size);
    } else {
        self->new_losses.other_records++;
        self->new_losses.time = self->newest_time;
    }
    return true;
}

static void drain_until(struct backlog *self, uint64_t time, size_t share)
{
    self->slice = (struct slice){self->slice.length, time, UINT64_MAX, .share = share};
    counters_drain(self->counters, self->rings, add_record, self);
}

static void publish(struct backlog *self, uint64_t settled_time)
{
    pthread_mutex_lock(&self->lock);
    publish_open_stretch(self);
    self->settled_time = settled_time;
    self->losses.cut_snapshots += self->new_losses.cut_snapshots;
    self->losses.samples += self->new_losses.samples;
    self->losses.other_records += self->new_losses.other_records;
    self->losses.time = MAX(self->losses.time, self->new_losses.time);
    pthread_mutex_unlock(&self->lock);
    self->new_losses = (struct backlog_losses){0};
    eventfd_write(self->ready_signal, 1);
}

/* Takes the same stretch of time from every ring, so that all of it can be put in order and passed on. False
 * if that emptied them. */
static bool drain_slice(struct backlog *self)
{
    struct slice *slice = &self->slice;
    drain_until(self, 0, SIZE_MAX);
    const uint64_t start = slice->oldest_left, end = start + slice->length;
    if (start == UINT64_MAX) {
        if (self->settled_time < self->newest_time)
            publish(self, self->newest_time);
        return false;
    }
    drain_until(self, end, MAX(SLICE_SIZE / self->rings->each.count, LEAST_SHARE));
    const bool has_more = slice->oldest_left != UINT64_MAX;
    const uint64_t settled_time = MIN(self->newest_time, slice->end);
    slice->length = MIN(2 * (MAX(slice->end, start) - start) + 1, MAX_SLICE_LENGTH);
    /* A sample can depend on a record in a ring that was read before its own. That record was whole before
     * the sample was taken, so a second pass finds it. */
    drain_until(self, settled_time, SIZE_MAX);
    publish(self, settled_time);
    return has_more;
}

/* The first half of the rings serves as backlog too. */
static bool may_pause(struct backlog *self)
{
    pthread_mutex_lock(&self->lock);
    const bool is_taker_busy = self->taken_time != self->settled_time;
    pthread_mutex_unlock(&self->lock);
    return self->blocks_in_use >= PAUSE_FROM && is_taker_busy && rings_have_slack(self->rings);
}

static void *drain_until_stopped(void *context)
{
    struct backlog *self = context;
    ARRAY(struct pollfd) watches = {0};
    array_push(&watches, (struct pollfd){.fd = self->stop_signal, .events = POLLIN});
    for (int gap = FIRST_DRAIN_GAP; !watches.items[0].revents;) {
        pthread_mutex_lock(&self->drain_lock);
        const bool pauses = may_pause(self), has_more = !pauses && drain_slice(self);
        if (pauses)
            rings_run_tap(self->rings);
        watches.count = 1;
        for (size_t i = 0; i < rings_descriptor_count(self->rings); i++)
            array_push(&watches, (struct pollfd){.fd = rings_descriptor(self->rings, i), .events = POLLIN});
        pthread_mutex_unlock(&self->drain_lock);
        poll(watches.items, watches.count, has_more ? 0 : pauses ? PAUSE_GAP : rings_gap(self->rings, gap));
        gap = MIN(2 * gap, DRAIN_GAP);
    }
    array_deinit(&watches);
    return NULL;
}

struct backlog *backlog_start(struct rings *rings, const struct counters *counters,
                              const struct stream *stream, struct error *error)
{
    struct backlog *self = allocate(1, sizeof *self);
    self->rings = rings;
    self->counters = counters;
    self->stream = stream;
    self->slice.length = MAX_SLICE_LENGTH;
    self->memory = reallocate(NULL, CAPACITY, BLOCK_SIZE);
    for (size_t i = 0; i < CAPACITY; i++) {
        self->blocks[i] = (struct chunk){self->memory + i * BLOCK_SIZE, BLOCK_SIZE, .references = 1};
        array_push(&self->free_blocks, &self->blocks[i]);
    }
    self->ready_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    self->stop_signal = eventfd(0, EFD_CLOEXEC);
    self->is_running = self->ready_signal >= 0 && self->stop_signal >= 0 &&
                       (errno = pthread_create(&self->thread, NULL, drain_until_stopped, self)) == 0;
    if (self->is_running)
        return self;
    fail_errno(error, "cannot start a thread to drain the ring buffers (--call-graph dwarf needs none)");
    backlog_destroy(self);
    return NULL;
}

void backlog_stop(struct backlog *backlog)
{
    if (!backlog->is_running)
        return;
    eventfd_write(backlog->stop_signal, 1);
    pthread_join(backlog->thread, NULL);
    backlog->is_running = false;
}

bool backlog_drain_rest(struct backlog *backlog)
{
    if (backlog->settled_time == UINT64_MAX)
        return false;
    if (!drain_slice(backlog))
        publish(backlog, UINT64_MAX);
    return true;
}

void backlog_destroy(struct backlog *backlog)
{
    if (!backlog)
        return;
    backlog_stop(backlog);
    close(backlog->ready_signal);
    close(backlog->stop_signal);
    order_queue_deinit(&backlog->queue);
    trimmed_sample_deinit(&backlog->trimmed);
    array_deinit(&backlog->free_blocks);
    array_deinit(&backlog->drained);
    array_deinit(&backlog->collected);
    free(backlog->memory);
    free(backlog);
}

void backlog_hold(struct backlog *backlog)
{
    if (backlog)
        pthread_mutex_lock(&backlog->drain_lock);
}

void backlog_release(struct backlog *backlog)
{
    if (backlog)
        pthread_mutex_unlock(&backlog->drain_lock);
}

int backlog_descriptor(const struct backlog *backlog)
{
    return backlog->ready_signal;
}

bool backlog_is_long(const struct backlog *backlog)
{
    return backlog->blocks_in_use >= LONG_FROM;
}

/* The newest block may still be filling. */
static void free_if_spent(struct backlog *self, struct chunk *block)
{
    if (!block || block->references > 1 || block == self->newest_block)
        return;
    pthread_mutex_lock(&self->lock);
    self->free_blocks.items[self->free_blocks.count++] = block;
    self->blocks_in_use--;
    pthread_mutex_unlock(&self->lock);
}

static void enqueue(struct backlog *self, const struct stretch *stretch)
{
    struct chunk *earlier = self->newest_block;
    self->newest_block = stretch->block;
    free_if_spent(self, earlier);
    for (size_t at = stretch->start; at < stretch->end;) {
        struct record record = record_of(self, stretch->block->data + at + sizeof(record_prefix));
        record.chunk = stretch->block;
        order_queue_push(&self->queue, &record);
        at += sizeof(record_prefix) + record.bytes.size;
    }
}

struct backlog_losses backlog_collect(struct backlog *backlog)
{
    eventfd_t ignored;
    eventfd_read(backlog->ready_signal, &ignored);
    pthread_mutex_lock(&backlog->lock);
    const stretch_list drained = backlog->drained;
    const struct backlog_losses losses = backlog->losses;
    backlog->drained = backlog->collected;
    backlog->losses = (struct backlog_losses){0};
    backlog->due_time = backlog->settled_time;
    pthread_mutex_unlock(&backlog->lock);

    array_for_each (stretch, &drained)
        enqueue(backlog, stretch);
    backlog->collected = drained;
    backlog->collected.count = 0;
    return losses;
}

bool backlog_take(struct backlog *backlog, record_handler *handler, void *context)
{
    const size_t count = backlog->queue.count;
    while (backlog->queue.count && order_queue_first_time(&backlog->queue) <= backlog->due_time) {
        struct record record;
        order_queue_peek(&backlog->queue, false, &record);
        order_queue_pop(&backlog->queue, &record);
        record_prefix ring_index;
        memcpy(&ring_index, record.bytes.data - sizeof ring_index, sizeof ring_index);
        handler(context, (size_t)ring_index, record.bytes);
        chunk_release(record.chunk);
        free_if_spent(backlog, record.chunk);
    }
    pthread_mutex_lock(&backlog->lock);
    backlog->taken_time = backlog->due_time;
    pthread_mutex_unlock(&backlog->lock);
    return backlog->queue.count < count;
}
