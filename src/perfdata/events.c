#include "perfdata/events.h"

#include "base/buffer.h"

#include <inttypes.h>
#include <time.h>

enum {
    WORD = sizeof(uint64_t),
};

/* Zero if the attr is from before the field existed. */
static uint64_t attr_field(struct cursor attr, size_t offset, size_t size)
{
    cursor_seek(&attr, offset);
    return cursor_unsigned(&attr, size);
}

static bool attr_flag(struct cursor attr, enum attr_flag flag)
{
    return attr_field(attr, ATTR_FLAGS + (size_t)flag / 8, 1) & attr_flag_mask(flag, attr.swap);
}

bool event_has_flag(const struct recording *recording, const struct event *event, enum attr_flag flag)
{
    return attr_flag(cursor_over(event->attr, recording->swap), flag);
}

static void append_generic_name(struct buffer *name, const struct event *event)
{
    static const char *const hardware[] = {
        "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
        "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    const uint32_t generic = (uint32_t)event->config; /* the upper half names a kind of core */
    if (event->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(hardware))
        buffer_append_string(name, hardware[generic]);
    else if (event->type == PERF_TYPE_SOFTWARE && generic < COUNT_OF(software))
        buffer_append_string(name, software[generic]);
    else if (event->type == PERF_TYPE_RAW)
        buffer_printf(name, "r%" PRIx64, event->config);
    else if (event->type == PERF_TYPE_TRACEPOINT)
        buffer_printf(name, "tracepoint-%" PRIu64, event->config);
    else
        buffer_printf(name, "event-%" PRIu32 "-0x%" PRIx64, event->type, event->config);
}

/* For recordings that do not name their events, or that were cut before they did. */
static const char *derive_name(struct arena *arena, const struct event *event, struct cursor attr)
{
    struct buffer name = {0};
    append_generic_name(&name, event);
    const bool in_user = !attr_flag(attr, FLAG_EXCLUDE_USER),
               in_kernel = !attr_flag(attr, FLAG_EXCLUDE_KERNEL);
    const int precision = attr_flag(attr, FLAG_PRECISE_LOW) + 2 * attr_flag(attr, FLAG_PRECISE_HIGH);
    const char *mode = in_user == in_kernel ? "" : in_user ? "u" : "k";
    if (*mode || precision)
        buffer_printf(&name, ":%s%.*s", mode, precision, "ppp");
    const char *copy = arena_copy(arena, name.data, name.size);
    buffer_deinit(&name);
    return copy;
}

static struct span keep(struct arena *arena, struct span bytes)
{
    return bytes.size ? (struct span){arena_copy(arena, bytes.data, bytes.size), bytes.size} : bytes;
}

/* The bytes that those of `fields` take up which the event samples. */
static size_t size_of_fields(const struct event *event, uint32_t fields)
{
    size_t size = 0;
    for (fields &= (uint32_t)event->sample_type; fields; fields &= fields - 1)
        size += WORD;
    return size;
}

void events_add(struct recording *recording, struct span attr, struct span ids)
{
    const struct cursor fields = cursor_over(attr, recording->swap);
    struct event *event = arena_allocate(&recording->arena, sizeof *event);
    *event = (struct event){
        .index = (uint32_t)recording->events.count,
        .type = (uint32_t)attr_field(fields, ATTR_TYPE, 4),
        .config = attr_field(fields, ATTR_CONFIG, 8),
        .sample_type = attr_field(fields, ATTR_SAMPLE_TYPE, 8),
        .user_register_mask = attr_field(fields, ATTR_USER_REGISTERS, 8),
        .user_stack_size = (uint32_t)attr_field(fields, ATTR_USER_STACK_SIZE, 4),
        .max_chain_length = (uint16_t)attr_field(fields, ATTR_MAX_STACK, 2),
        .excludes_user_chain = attr_flag(fields, FLAG_EXCLUDE_USER_CHAIN),
        .fixed_period = attr_flag(fields, FLAG_FREQUENCY) ? 0 : attr_field(fields, ATTR_PERIOD, 8),
        .frequency = attr_flag(fields, FLAG_FREQUENCY) ? attr_field(fields, ATTR_PERIOD, 8) : 0,
        .read_format = attr_field(fields, ATTR_READ_FORMAT, 8),
        .branch_sample_type = attr_field(fields, ATTR_BRANCH_SAMPLE_TYPE, 8),
        .has_record_ids = attr_flag(fields, FLAG_SAMPLE_ID_ALL),
        .is_inherited = attr_flag(fields, FLAG_INHERIT),
        .defers_user_chain = attr_flag(fields, FLAG_DEFER_CHAIN),
        .uses_monotonic_clock =
            attr_flag(fields, FLAG_USE_CLOCK) && attr_field(fields, ATTR_CLOCK, 4) == CLOCK_MONOTONIC,
        .attr = keep(&recording->arena, attr),
        .ids = keep(&recording->arena, ids),
    };
    event->user_register_count = (uint8_t)__builtin_popcountll(event->user_register_mask);
    event->time_offset =
        (uint8_t)size_of_fields(event, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
    event->has_branch_counters = event->branch_sample_type & BRANCH_COUNTERS;
    event->name = derive_name(&recording->arena, event, fields);
    array_push(&recording->events, event);
    for (struct cursor list = cursor_over(ids, recording->swap); cursor_left(&list) >= WORD;)
        table_put_pointer(&recording->events_by_id, cursor_u64(&list), event);
}

void events_group(struct recording *recording, size_t leader, size_t count)
{
    struct event **members = recording->events.items + leader;
    bool has_branch_counters = false;
    for (size_t i = 0; i < count; i++)
        has_branch_counters |= members[i]->has_branch_counters;
    for (size_t i = 0; i < count; i++)
        members[i]->has_branch_counters = has_branch_counters;
}

struct event *event_by_id(const struct recording *recording, uint64_t id)
{
    struct event *event = table_get_pointer(&recording->events_by_id, id);
    const bool means_first = recording->events.count == 1 || (recording->events.count && !id);
    return !event && means_first ? recording->events.items[0] : event;
}

static ALWAYS_INLINE uint64_t word_at(const struct record *record, size_t offset)
{
    struct cursor body = record_body(record);
    cursor_skip(&body, offset);
    return cursor_u64(&body);
}

/* A cursor that lies `distance` bytes before the record's end. */
static struct cursor record_tail(const struct record *record, size_t distance)
{
    struct cursor body = record_body(record);
    cursor_skip(&body, cursor_left(&body) - distance);
    return body;
}

/* perf lays out all events alike up to their id, or else puts an identifier at a fixed place. */
const struct event *event_among_several(const struct recording *recording, const struct record *record)
{
    const struct event *first = recording->events.count ? recording->events.items[0] : NULL;
    if (!first || !(first->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    const uint32_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const size_t offset = first->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : size_of_fields(first, before);
    return event_by_id(recording, word_at(record, offset));
}

/* The event whose ids end the record, or null if it has none. */
static const struct event *event_of_trailer(const struct recording *recording, const struct record *record)
{
    const struct event *first = recording->events.count ? recording->events.items[0] : NULL;
    if (!first || !first->has_record_ids)
        return NULL;
    if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER))
        return first;
    struct cursor tail = record_tail(record, WORD);
    const struct event *event = event_by_id(recording, cursor_u64(&tail));
    return event ? event : first;
}

static const uint32_t from_trailer_time =
    PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

uint64_t record_time(const struct recording *recording, const struct record *record)
{
    const bool is_sample = record->type == PERF_RECORD_SAMPLE;
    const struct event *event =
        is_sample ? event_of_sample(recording, record) : event_of_trailer(recording, record);
    /* If only samples had times, sorting them would part them from their mappings. */
    if (!event || !event->has_record_ids || !(event->sample_type & PERF_SAMPLE_TIME))
        return 0;
    if (is_sample)
        return word_at(record, event->time_offset);
    struct cursor tail = record_tail(record, size_of_fields(event, from_trailer_time));
    return cursor_u64(&tail);
}

struct record_origin record_origin(const struct recording *recording, const struct record *record)
{
    const struct event *event = event_of_trailer(recording, record);
    struct record_origin origin = {-1, -1, -1};
    if (event && event->sample_type & PERF_SAMPLE_TID) {
        struct cursor tail = record_tail(record, size_of_fields(event, from_trailer_time | PERF_SAMPLE_TID));
        origin.pid = (int32_t)cursor_u32(&tail);
        origin.tid = (int32_t)cursor_u32(&tail);
    }
    if (event && event->sample_type & PERF_SAMPLE_CPU) {
        struct cursor tail =
            record_tail(record, size_of_fields(event, PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
        origin.cpu = (int32_t)cursor_u32(&tail);
    }
    return origin;
}
