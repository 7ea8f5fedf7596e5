#include "perfdata/recording.h"

#include "base/buffer.h"
#include "perfdata/events.h"

enum {
    EVENT_UPDATE_NAME = 2,
    MAX_EVENTS = 1 << 16,
};

void recording_deinit(struct recording *recording)
{
    array_deinit(&recording->events);
    array_deinit(&recording->builds);
    array_deinit(&recording->thread_counts);
    table_deinit(&recording->cgroups);
    table_deinit(&recording->events_by_id);
    arena_deinit(&recording->arena);
}

/* Up to the first zero byte, if there is one. Null for an empty text. */
static const char *keep_text(struct recording *recording, struct span text)
{
    const size_t length = text.data ? strnlen((const char *)text.data, text.size) : 0;
    return length ? arena_copy(&recording->arena, text.data, length) : NULL;
}

static struct span take_counted(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_u32(cursor));
}

static void name_event(struct recording *recording, struct event *event, struct span text)
{
    const char *name = event ? keep_text(recording, text) : NULL;
    if (name)
        event->name = name;
}

static void read_command_line(struct recording *recording, struct cursor *feature)
{
    struct buffer line = {0};
    for (uint32_t count = cursor_u32(feature); count && !feature->failed; count--) {
        const struct span word = take_counted(feature);
        if (line.size)
            buffer_append_char(&line, ' ');
        if (word.data)
            buffer_append(&line, word.data, strnlen((const char *)word.data, word.size));
    }
    recording->command_line = keep_text(recording, buffer_span(&line));
    buffer_deinit(&line);
}

static void read_event_names(struct recording *recording, struct cursor *feature)
{
    const uint32_t count = cursor_u32(feature), attr_size = cursor_u32(feature);
    for (uint32_t index = 0; index < count && cursor_skip(feature, attr_size); index++) {
        const uint32_t id_count = cursor_u32(feature);
        const struct span name = take_counted(feature);
        struct cursor ids =
            cursor_over(cursor_take_array(feature, id_count, sizeof(uint64_t)), feature->swap);
        if (feature->failed)
            return;
        struct event *event = table_get_pointer(&recording->events_by_id, cursor_u64(&ids));
        if (!event && count == recording->events.count)
            event = recording->events.items[index];
        name_event(recording, event, name);
    }
}

static void read_groups(struct recording *recording, struct cursor *feature)
{
    size_t free_from = 0;
    for (uint32_t count = cursor_u32(feature); count; count--) {
        take_counted(feature); /* its name */
        const uint32_t leader = cursor_u32(feature), members = cursor_u32(feature);
        if (feature->failed || !members || leader < free_from ||
            (uint64_t)leader + members > recording->events.count)
            return;
        events_group(recording, leader, members);
        free_from = (size_t)leader + members;
    }
}

/* One moment, as the time of day and on the samples' clock. */
static void read_clocks(struct recording *recording, struct cursor *feature)
{
    const uint32_t version = cursor_u32(feature);
    cursor_u32(feature); /* which clock that is */
    const uint64_t date = cursor_u64(feature), time = cursor_u64(feature);
    recording->has_date = !feature->failed && version == CLOCK_DATA_VERSION;
    recording->date = date;
    recording->date_offset = date - time;
}

static void read_build(struct recording *recording, const struct record *record)
{
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct build_id_record entry;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER ||
        !build_id_record_decode(record, &entry) || !entry.id.size || !*entry.path)
        return;
    const char *path = keep_text(recording, span_of_string(entry.path));
    array_push(&recording->builds, (struct recorded_build){entry.id, path});
}

static void read_builds(struct recording *recording, struct span table)
{
    for (struct record record = {.swap = recording->swap}; table.size >= RECORD_HEADER_SIZE;) {
        record.bytes = span_slice(table, 0, record_read_header(&record, table.data));
        if (record.bytes.size < RECORD_HEADER_SIZE)
            return;
        read_build(recording, &record);
        table = span_from(table, record.bytes.size);
    }
}

static bool is_description(uint64_t feature)
{
    return (feature >= FEATURE_NRCPUS && feature <= FEATURE_TOTAL_MEM) || feature == FEATURE_CPU_TOPOLOGY ||
           feature == FEATURE_NUMA_TOPOLOGY || feature == FEATURE_PMU_MAPPINGS || feature == FEATURE_CACHE ||
           feature == FEATURE_SAMPLE_TIME;
}

bool recording_uses_feature(uint64_t feature)
{
    return is_description(feature) || feature <= FEATURE_ARCH || feature == FEATURE_CMDLINE ||
           feature == FEATURE_EVENT_DESC || feature == FEATURE_GROUP_DESC || feature == FEATURE_CLOCK_DATA ||
           feature == FEATURE_E_MACHINE;
}

void recording_read_feature(struct recording *recording, uint64_t feature, struct span bytes)
{
    struct cursor cursor = cursor_over(bytes, recording->swap);
    if (!bytes.size)
        return;
    switch (feature) {
    case FEATURE_TRACING_DATA:
        recording->tracing_data =
            (struct span){arena_copy(&recording->arena, bytes.data, bytes.size), bytes.size};
        break;
    case FEATURE_BUILD_ID:
        read_builds(recording, bytes);
        break;
    case FEATURE_HOSTNAME:
        recording->hostname = keep_text(recording, take_counted(&cursor));
        break;
    case FEATURE_OSRELEASE:
        recording->kernel_release = keep_text(recording, take_counted(&cursor));
        break;
    case FEATURE_VERSION:
        recording->perf_version = keep_text(recording, take_counted(&cursor));
        break;
    case FEATURE_ARCH:
        recording->machine_name = keep_text(recording, take_counted(&cursor));
        if (recording->machine_name)
            recording->arch = arch_from_name(recording->machine_name);
        break;
    case FEATURE_E_MACHINE:
        if (!recording->machine_name) /* the name is the kernel's; this may be of a 32-bit perf under it */
            recording->arch = arch_from_elf_machine(cursor_u32(&cursor));
        break;
    case FEATURE_CMDLINE:
        read_command_line(recording, &cursor);
        break;
    case FEATURE_EVENT_DESC:
        read_event_names(recording, &cursor);
        break;
    case FEATURE_CLOCK_DATA:
        read_clocks(recording, &cursor);
        break;
    case FEATURE_GROUP_DESC:
        read_groups(recording, &cursor);
        break;
    default:
        if (is_description(feature) && !recording->descriptions[feature].size)
            recording->descriptions[feature] =
                (struct span){arena_copy(&recording->arena, bytes.data, bytes.size), bytes.size};
    }
}

static struct span take_rest(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_left(cursor));
}

static void read_attr(struct recording *recording, struct cursor *body)
{
    struct cursor size_field = *body;
    cursor_skip(&size_field, ATTR_SIZE);
    const uint32_t size = cursor_u32(&size_field);
    const struct span attr = cursor_take(body, MAX(size, PERF_ATTR_SIZE_VER0));
    if (!body->failed && recording->events.count < MAX_EVENTS)
        events_add(recording, attr, take_rest(body));
}

/* How perf 3 named tracepoints in a pipe. */
static void read_event_type(struct recording *recording, struct cursor *body)
{
    const uint64_t config = cursor_u64(body);
    const struct span name = take_rest(body);
    array_for_each (event, &recording->events) {
        if ((*event)->type == PERF_TYPE_TRACEPOINT && (*event)->config == config) {
            name_event(recording, *event, name);
            return;
        }
    }
}

static void read_simpleperf_ids(struct recording *recording, struct cursor *body)
{
    for (uint64_t count = cursor_u64(body); count && cursor_left(body); count--) {
        const uint64_t index = cursor_u64(body), id = cursor_u64(body);
        if (index < recording->events.count)
            table_put_pointer(&recording->events_by_id, id, recording->events.items[index]);
    }
}

static void read_cgroup(struct recording *recording, struct cursor *body)
{
    const uint64_t id = cursor_u64(body);
    const char *path = table_get(&recording->cgroups, id) ? NULL : keep_text(recording, take_rest(body));
    if (path)
        table_put_pointer(&recording->cgroups, id, path);
}

static void read_thread_counts(struct recording *recording, struct cursor *body)
{
    struct thread_count count = {.pid = (int32_t)cursor_u32(body)};
    count.tid = (int32_t)cursor_u32(body);
    if (!recording->events.count) /* which all have the same read_format */
        return;
    struct cursor first_word = *body;
    const struct sample holder = {
        .event = recording->events.items[0], .swap = body->swap, .counters = take_rest(body)};
    const uint64_t members = holder.event->read_format & PERF_FORMAT_GROUP ? cursor_u64(&first_word) : 1;
    uint64_t id;
    for (size_t i = 0; i < members && sample_counter(&holder, i, &id, &count.value); i++) {
        count.event = event_by_id(recording, id);
        if (count.event)
            array_push(&recording->thread_counts, count);
    }
}

void recording_read_record(struct recording *recording, const struct record *record)
{
    struct cursor body = record_body(record);
    switch (record->type) {
    case PERF_RECORD_CGROUP:
        read_cgroup(recording, &body);
        break;
    case PERF_RECORD_READ:
        read_thread_counts(recording, &body);
        break;
    case RECORD_HEADER_ATTR:
        read_attr(recording, &body);
        break;
    case RECORD_HEADER_EVENT_TYPE:
        read_event_type(recording, &body);
        break;
    case RECORD_HEADER_BUILD_ID:
        read_build(recording, record);
        break;
    case RECORD_HEADER_FEATURE: {
        const uint64_t feature = cursor_u64(&body);
        recording_read_feature(recording, feature, take_rest(&body));
        break;
    }
    case RECORD_EVENT_UPDATE:
        if (cursor_u64(&body) == EVENT_UPDATE_NAME) {
            struct event *event = event_by_id(recording, cursor_u64(&body));
            name_event(recording, event, take_rest(&body));
        }
        break;
    case RECORD_SIMPLEPERF_EVENT_ID:
        read_simpleperf_ids(recording, &body);
        break;
    default:
        break;
    }
}
