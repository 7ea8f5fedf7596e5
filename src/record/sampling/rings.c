#include "record/sampling/rings.h"

#include "base/cursor.h"
#include "record/system/machine.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FILLS_PER_SECOND = 4, /* the recorder may be kept off the processor for about that long */
    LEAST_SIZE = 128 << 10,
    USUAL_SIZE = 512 << 10, /* what kernel.perf_event_mlock_kb grants anyone by default */
    MOST_SIZE = 16 << 20,
    MOST_FOR_ALL = 256 << 20,
    SHARE_OF_MEMORY = 32,
    WAKE_UPS_PER_FILL = 8,
    LEAST_ROOM = 128,        /* for a switch record, and the report of a loss before it */
    RELEASE_STEP = 32 << 10, /* the kernel reads the tail for each record: writing it as often is slow */
};

static size_t choose_size(const struct plan *plan)
{
    size_t sampled_cpus = 0;
    array_for_each (cpu, &plan->cpus)
        sampled_cpus += cpu->is_sampled;
    const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * machine_page_size();
    const uint64_t budget =
        MIN(memory / SHARE_OF_MEMORY, MOST_FOR_ALL) / MAX(sampled_cpus, 1) / (plan->has_gears ? 2 : 1);
    size_t size = USUAL_SIZE;
    while (size < plan_byte_rate(plan) / FILLS_PER_SECOND && size * 2 <= MIN(budget, MOST_SIZE))
        size *= 2;
    return size;
}

static bool ring_open(struct ring *ring, const struct plan *plan, size_t size)
{
    const struct perf_event_attr idle = {
        .type = PERF_TYPE_SOFTWARE,
        .size = EVENT_ATTR_SIZE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = true,
        .watermark = true,
        .use_clockid = plan->tracker.use_clockid,
        .wakeup_watermark = (uint32_t)(size / WAKE_UPS_PER_FILL),
        .clockid = plan->tracker.clockid,
    };
    ring->descriptor = event_open(&idle, THIS_TASK, ring->cpu.number, NO_GROUP);
    if (ring->descriptor < 0)
        return false;
    const size_t page = machine_page_size();
    void *start = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->descriptor, 0);
    if (start == MAP_FAILED) {
        const int cause = errno;
        close(ring->descriptor);
        errno = cause;
        return false;
    }
    ring->control = start;
    ring->data = (struct span){(const uint8_t *)start + page, size};
    return true;
}

static void close_list(ring_list *list)
{
    array_for_each (ring, list) {
        munmap(ring->control, machine_page_size() + ring->data.size);
        close(ring->descriptor);
    }
    array_deinit(list);
}

static void close_all(struct rings *rings)
{
    close_list(&rings->each);
    close_list(&rings->for_gears);
}

/* All or none. Leaves errno set. */
static bool open_all(struct rings *rings, const struct plan *plan)
{
    array_for_each (cpu, &plan->cpus) {
        struct ring ring = {.cpu = *cpu};
        const bool is_busy = cpu->is_sampled && cpu->is_online;
        const size_t size = is_busy ? rings->size : MIN(rings->size, USUAL_SIZE);
        bool is_open = ring_open(&ring, plan, size);
        if (!is_open && !cpu->is_online)
            continue;
        if (is_open)
            array_push(&rings->each, ring);
        ring.is_for_gears = true;
        if (is_open && plan->has_gears && (is_open = ring_open(&ring, plan, size)))
            array_push(&rings->for_gears, ring);
        if (!is_open) {
            const int cause = errno;
            close_all(rings);
            errno = cause;
            return false;
        }
    }
    return true;
}

bool rings_init(struct rings *rings, const struct plan *plan, size_t size, struct error *error)
{
    *rings = (struct rings){.size = size ? size : choose_size(plan)};
    uint32_t snapshot_size = 0;
    array_for_each (event, &plan->events)
        snapshot_size = MAX(snapshot_size, event->attr.sample_stack_user);
    if (rings->size < 2 * (size_t)snapshot_size)
        return fail(error, "a ring buffer of %zu KB is too small for snapshots of %u bytes: raise -m",
                    rings->size >> 10, snapshot_size);
    while (!open_all(rings, plan)) {
        if (errno != EPERM && errno != ENOMEM)
            return event_fail(&plan->tracker, THIS_TASK, "any event", error);
        if (size || rings->size <= LEAST_SIZE)
            return fail_errno(error,
                              "cannot lock %zu KB for each processor's ring buffer (lower -m, or raise "
                              "kernel.perf_event_mlock_kb or 'ulimit -l')",
                              rings->size >> 10);
        rings->size /= 2;
        rings->is_shrunk = true;
    }
    return true;
}

void rings_deinit(struct rings *rings)
{
    close_all(rings);
    buffer_deinit(&rings->joined);
}

size_t rings_descriptor_count(const struct rings *rings)
{
    return rings->each.count + rings->for_gears.count;
}

int rings_descriptor(const struct rings *rings, size_t index)
{
    const size_t count = rings->each.count;
    return index < count ? rings->each.items[index].descriptor
                         : rings->for_gears.items[index - count].descriptor;
}

int rings_gap(const struct rings *rings, int most)
{
    const int wanted = rings->tap ? rings->tap->gap : most;
    return MIN(wanted, most);
}

/* Records are aligned to 8 bytes, so their headers never wrap around. */
static struct span record_at(const struct ring *ring, uint64_t position, struct buffer *joined)
{
    const struct span rest = span_from(ring->data, position & (ring->data.size - 1));
    struct perf_event_header header;
    struct cursor cursor = cursor_over(rest, false);
    cursor_copy(&cursor, &header, sizeof header);
    if (header.size <= rest.size)
        return span_slice(rest, 0, header.size);
    joined->size = 0;
    buffer_append(joined, rest.data, rest.size);
    buffer_append(joined, ring->data.data, header.size - rest.size);
    return buffer_span(joined);
}

/* A 32-bit kernel counts in 32 bits, which snapshots exhaust within minutes. */
static uint32_t unread_size(const struct ring *ring)
{
    return (uint32_t)(__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) -
                      ring->control->data_tail);
}

bool rings_have_slack(const struct rings *rings)
{
    array_for_each (ring, &rings->each)
        if (unread_size(ring) > ring->data.size / 2)
            return false;
    return true;
}

static void tap_ring(struct rings *rings, struct ring *ring)
{
    const uint32_t size = unread_size(ring);
    struct span record = {0};
    while (ring->tapped_size < size) {
        record = record_at(ring, ring->control->data_tail + ring->tapped_size, &rings->joined);
        if (record.size)
            rings->tap->note(rings->tap, ring, record);
        ring->tapped_size = record.size ? ring->tapped_size + (uint32_t)record.size : size;
    }
    if (size + LEAST_ROOM > ring->data.size)
        rings->tap->note_overflow(rings->tap, ring, record);
}

void rings_run_tap(struct rings *rings)
{
    if (!rings->tap)
        return;
    array_for_each (ring, &rings->each)
        tap_ring(rings, ring);
    array_for_each (ring, &rings->for_gears) /* last, so that no switch is met before its sample */
        tap_ring(rings, ring);
    rings->tap->act(rings->tap);
}

static struct perf_event_header header_of(const uint8_t *record)
{
    struct perf_event_header header;
    memcpy(&header, record, sizeof header);
    return header;
}

/* A switch whose sample found no room is no loss: it gets a look instead, or counts as not sampled. */
static bool is_wanted(const struct ring *ring, struct span record)
{
    return record.size && (!ring->is_for_gears || header_of(record.data).type == PERF_RECORD_SAMPLE);
}

static bool drain_ring(struct rings *rings, struct ring *ring, size_t index, record_handler *handler,
                       void *context)
{
    const uint64_t start = ring->control->data_tail;
    const uint64_t end = start + (rings->tap ? ring->tapped_size : unread_size(ring));
    rings->fell_behind |= !ring->is_for_gears && end - start > ring->data.size / 2;
    uint64_t tail = start;
    for (uint64_t released = start; tail < end;) {
        const struct span record = record_at(ring, tail, &rings->joined);
        if (is_wanted(ring, record) && !handler(context, index, record))
            break;
        tail = record.size ? tail + record.size : end;
        if (tail - released >= RELEASE_STEP)
            __atomic_store_n(&ring->control->data_tail, released = tail, __ATOMIC_RELEASE);
    }
    if (tail > start)
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    ring->tapped_size = (uint32_t)(end - tail);
    return tail > start;
}

/* They are in no order, so one that is refused holds back no other. */
static bool drain_made_up(struct buffer *records, record_handler *handler, void *context)
{
    const size_t size = records->size;
    records->size = 0;
    for (size_t at = 0; at < size;) {
        const struct span record = {records->data + at, header_of(records->data + at).size};
        at += record.size;
        if (handler(context, 0, record))
            continue;
        memmove(records->data + records->size, record.data, record.size);
        records->size += record.size;
    }
    return records->size < size;
}

bool rings_drain(struct rings *rings, record_handler *handler, void *context)
{
    rings_run_tap(rings);
    bool had_records = false;
    for (size_t index = 0; index < rings->each.count; index++)
        had_records |= drain_ring(rings, &rings->each.items[index], index, handler, context);
    for (size_t index = 0; index < rings->for_gears.count; index++)
        had_records |= drain_ring(rings, &rings->for_gears.items[index], index, handler, context);
    if (rings->tap)
        had_records |= drain_made_up(&rings->tap->made_up, handler, context);
    return had_records;
}
