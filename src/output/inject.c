#include "output/inject.h"

#include "perfdata/container.h"
#include "perfdata/events.h"
#include "perfdata/writer.h"
#include "resolve/finished_chain.h"

enum {
    WORD = sizeof(uint64_t),
    ROUND_SIZE = 4 << 20, /* perf holds two rounds in memory, or all of a file that has none */
    SMALLEST_CHAIN_ROOM = 8,
    NAME_FIELD_SIZE = 16,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

struct inject {
    const struct resolver *resolver;
    const struct recording *recording;
    struct sink *sink;
    struct writer *writer;
    size_t events_written, round_bytes;
    bool has_marks, has_tracing_data, skips_payload;
    struct buffer record, chain;
};

static void store(const struct inject *inject, uint8_t *field, uint64_t value, size_t size)
{
    const bool big_endian = HOST_IS_BIG_ENDIAN != inject->recording->swap;
    for (size_t i = 0; i < size; i++)
        field[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

static void append(struct inject *inject, uint64_t value, size_t size)
{
    store(inject, buffer_extend(&inject->record, size), value, size);
}

static void start_record(struct inject *inject, uint32_t type, uint16_t misc)
{
    inject->record.size = 0;
    append(inject, type, 4);
    append(inject, misc, 2);
    append(inject, 0, 2);
}

static void write_record(struct inject *inject)
{
    store(inject, inject->record.data + offsetof(struct perf_event_header, size), inject->record.size, 2);
    writer_add_record(inject->writer, buffer_span(&inject->record));
    inject->round_bytes += inject->record.size;
}

static bool has_stacks(uint64_t sample_type)
{
    return sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

static void set_flag(const struct inject *inject, uint8_t *attr, enum attr_flag flag, bool value)
{
    const uint8_t mask = attr_flag_mask(flag, inject->recording->swap);
    uint8_t *byte = &attr[ATTR_FLAGS + flag / 8];
    *byte = (uint8_t)(value ? *byte | mask : *byte & ~mask);
}

/* The registers go too: given arm64's link register, perf would add the caller that is already there.
 * And it would prefer an LBR stack to the chain. */
static void rewrite_attr(const struct inject *inject, uint8_t *attr, size_t size)
{
    struct cursor fields = cursor_over((struct span){attr, size}, inject->recording->swap);
    cursor_seek(&fields, ATTR_SAMPLE_TYPE);
    const uint64_t type = cursor_u64(&fields), snapshot = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if (size < PERF_ATTR_SIZE_VER0 || !has_stacks(type))
        return;
    cursor_seek(&fields, ATTR_BRANCH_SAMPLE_TYPE);
    const struct event event = {.sample_type = type, .branch_sample_type = cursor_u64(&fields)};
    const uint64_t lbr_stack = event_has_lbr_stacks(&event) ? PERF_SAMPLE_BRANCH_STACK : 0;
    if (lbr_stack)
        store(inject, attr + ATTR_BRANCH_SAMPLE_TYPE, event.branch_sample_type & BRANCH_COUNTERS, WORD);
    store(inject, attr + ATTR_SAMPLE_TYPE, (type | PERF_SAMPLE_CALLCHAIN) & ~snapshot & ~lbr_stack, WORD);
    set_flag(inject, attr, FLAG_EXCLUDE_USER_CHAIN, true);
    set_flag(inject, attr, FLAG_DEFER_CHAIN, false);
    set_flag(inject, attr, FLAG_DEFER_OUTPUT, false);
    if (size >= ATTR_CLOCK)
        memset(attr + ATTR_USER_REGISTERS, 0, ATTR_CLOCK - ATTR_USER_REGISTERS);
}

static void write_new_events(struct inject *inject)
{
    while (inject->events_written < inject->recording->events.count) {
        const struct event *event = inject->recording->events.items[inject->events_written++];
        uint8_t *attr = copy_bytes(event->attr.data, event->attr.size);
        rewrite_attr(inject, attr, event->attr.size);
        writer_add_event(inject->writer, (struct span){attr, event->attr.size}, event->ids);
        free(attr);
    }
}

static void rewrite_event_descriptions(const struct inject *inject, struct buffer *feature)
{
    struct cursor cursor = cursor_over(buffer_span(feature), inject->recording->swap);
    uint32_t count = cursor_u32(&cursor);
    for (const uint32_t attr_size = cursor_u32(&cursor); count && cursor_skip(&cursor, attr_size); count--) {
        rewrite_attr(inject, feature->data + cursor.position - attr_size, attr_size);
        const uint32_t id_count = cursor_u32(&cursor), name_size = cursor_u32(&cursor);
        if (!cursor_skip(&cursor, name_size + (uint64_t)id_count * WORD))
            return;
    }
}

static void write_feature(struct inject *inject, uint32_t id, struct buffer *feature)
{
    if (id == FEATURE_EVENT_DESC)
        rewrite_event_descriptions(inject, feature);
    if (id == FEATURE_AUXTRACE) { /* an index of file offsets, which perf can do without */
        feature->size = 0;
        buffer_append_u64(feature, 0);
    }
    inject->has_tracing_data |= id == FEATURE_TRACING_DATA;
    writer_add_feature(inject->writer, id, buffer_span(feature));
}

static void write_feature_record(struct inject *inject, const struct record *record)
{
    struct cursor body = record_body(record);
    const uint64_t id = cursor_u64(&body);
    const struct span payload = cursor_take(&body, cursor_left(&body));
    if (!payload.size || id >= FEATURE_BITS || resolver_container(inject->resolver)->features[id].offset)
        return;
    inject->record.size = 0;
    buffer_append(&inject->record, payload.data, payload.size);
    write_feature(inject, (uint32_t)id, &inject->record);
}

/* Names the addresses that stand for gaps and ends, in the way that the kernel announces generated code. */
static void write_marks(struct inject *inject)
{
    const struct event *first = inject->recording->events.items[0];
    const int trailer_words =
        first->has_record_ids ? __builtin_popcountll(first->sample_type & TRAILER_FIELDS) : 0;
    for (size_t i = 0; i < CHAIN_MARK_COUNT; i++) {
        start_record(inject, RECORD_KSYMBOL, PERF_RECORD_MISC_KERNEL);
        append(inject, chain_marks[i].address, WORD);
        append(inject, chain_marks[i].size, 4);
        append(inject, KSYMBOL_TYPE_OUT_OF_LINE, 2);
        append(inject, 0, 2);
        buffer_append_string(&inject->record, chain_marks[i].name);
        buffer_fill(&inject->record, 0,
                    NAME_FIELD_SIZE - strlen(chain_marks[i].name) + (size_t)trailer_words * WORD);
        write_record(inject);
    }
    inject->has_marks = true;
}

/* perf cannot name the symbols of a killed recording's machine without this. */
static void write_inferred_arch(struct inject *inject)
{
    static const char *const names[] = {
        [ARCH_X86_64] = "x86_64", [ARCH_ARM64] = "aarch64", [ARCH_ARM] = "armv7l"};
    const enum arch arch = resolver_summary(inject->resolver)->arch;
    if (inject->recording->machine_name || arch == ARCH_UNKNOWN)
        return;
    inject->record.size = 0;
    append(inject, NAME_FIELD_SIZE, 4);
    buffer_append_string(&inject->record, names[arch]);
    buffer_fill(&inject->record, 0, NAME_FIELD_SIZE - strlen(names[arch]));
    write_feature(inject, FEATURE_ARCH, &inject->record);
}

static bool drain(struct inject *inject, struct error *error)
{
    if (sink_drain(inject->sink))
        return true;
    return fail(error, "cannot write %s: %s", inject->sink->name, strerror(inject->sink->write_errno));
}

bool inject_add_record(struct inject *inject, const struct record *record, struct error *error)
{
    write_new_events(inject);
    if (record->type != RECORD_PAYLOAD)
        inject->skips_payload = record->type == RECORD_HEADER_TRACING_DATA;
    if (!inject->has_tracing_data && inject->recording->tracing_data.size) {
        writer_add_feature(inject->writer, FEATURE_TRACING_DATA, inject->recording->tracing_data);
        inject->has_tracing_data = true;
    }
    if (record->type == RECORD_FINISHED_ROUND)
        inject->round_bytes = 0;

    if (record->type == RECORD_HEADER_FEATURE)
        write_feature_record(inject, record);
    else if (record->type != RECORD_HEADER_ATTR && record->type != RECORD_CALLCHAIN_DEFERRED &&
             !inject->skips_payload)
        writer_add_record(inject->writer, record->bytes);
    return drain(inject, error);
}

static void copy_part(struct inject *inject, const struct record *record, size_t start, size_t end)
{
    buffer_append(&inject->record, record->bytes.data + start, end - start);
}

static bool write_sample(struct inject *inject, const struct resolved_sample *resolved, struct error *error)
{
    const struct record *record = resolved->record;
    struct sample sample;
    struct sample_layout at;
    sample_decode(record, resolved->sample->event, &sample, &at);
    const size_t kept =
        record->bytes.size - (at.chain_end - at.chain_start) - (at.snapshot_end - at.snapshot_start);
    const size_t room = (RECORD_MAX_SIZE - kept) / WORD;
    if (room <= SMALLEST_CHAIN_ROOM)
        return fail(error, "%s has a sample that is too large to hold a call chain", inject->recording->name);

    start_record(inject, PERF_RECORD_SAMPLE, record->misc);
    copy_part(inject, record, RECORD_HEADER_SIZE, at.chain_start);
    finished_chain_encode(resolved->unwound, room - 1, &inject->chain);
    append(inject, inject->chain.size / WORD, WORD);
    for (struct cursor entries = cursor_over(buffer_span(&inject->chain), record->swap);
         cursor_left(&entries);)
        buffer_append_u64(&inject->record, cursor_u64(&entries));
    copy_part(inject, record, at.chain_end, at.snapshot_start);
    copy_part(inject, record, at.snapshot_end, record->bytes.size);
    write_record(inject);
    return true;
}

bool inject_add_sample(struct inject *inject, const struct resolved_sample *sample, struct error *error)
{
    if (!inject->has_marks) {
        write_new_events(inject);
        write_inferred_arch(inject);
        write_marks(inject);
    }
    if (inject->round_bytes >= ROUND_SIZE) {
        start_record(inject, RECORD_FINISHED_ROUND, 0);
        write_record(inject);
        inject->round_bytes = 0;
    }
    if (!has_stacks(sample->sample->event->sample_type))
        writer_add_record(inject->writer, sample->record->bytes);
    else if (!write_sample(inject, sample, error))
        return false;
    return drain(inject, error);
}

void inject_flush(struct inject *inject)
{
    if (!inject->has_marks) /* a pipe's header is not yet known to be whole */
        return;
    writer_flush(inject->writer);
    sink_flush(inject->sink);
}

struct inject *inject_create(const struct resolver *resolver, int compression_level, struct sink *sink)
{
    struct inject *inject = allocate(1, sizeof *inject);
    inject->resolver = resolver;
    inject->recording = resolver_recording(resolver);
    inject->sink = sink;
    const struct writer_options options = {.is_pipe = !sink_is_seekable(sink),
                                           .swap = inject->recording->swap,
                                           .compression_level = compression_level};
    inject->writer = writer_create(&options, &sink->buffer);

    write_new_events(inject);
    const struct container *container = resolver_container(resolver);
    for (uint32_t id = 0; id < FEATURE_BITS; id++)
        if (container->features[id].offset &&
            container_read(container, container->features[id], &inject->record))
            write_feature(inject, id, &inject->record);
    return inject;
}

void inject_finish(struct inject *inject)
{
    const struct span header = writer_finish(inject->writer);
    if (header.size)
        sink_patch(inject->sink, 0, header);
}

void inject_destroy(struct inject *inject)
{
    writer_destroy(inject->writer);
    buffer_deinit(&inject->record);
    buffer_deinit(&inject->chain);
    free(inject);
}
