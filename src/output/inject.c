#include "output/inject.h"

#include "perfdata/container.h"
#include "perfdata/events.h"
#include "perfdata/writer.h"
#include "process/finished/records.h"

#include <inttypes.h>

enum {
    WORD = sizeof(uint64_t),
    ROUND_SIZE = 4 << 20, /* perf holds two rounds in memory, or all of a file that has none */
    NAME_FIELD_SIZE = 16,
};

struct inject {
    const struct resolver *resolver;
    const struct recording *recording;
    struct sink *sink;
    struct writer *writer;
    size_t events_written, round_bytes;
    bool has_marks, has_tracing_data, skips_payload;
    struct buffer record;
    struct chain_writer chains;
};

static void write_record(struct inject *inject, const struct buffer *record)
{
    writer_add_record(inject->writer, buffer_span(record));
    inject->round_bytes += record->size;
}

static void append(struct inject *inject, uint64_t value, size_t size)
{
    store_unsigned(buffer_extend(&inject->record, size), value, size, inject->recording->swap);
}

static void end_round(struct inject *inject)
{
    inject->record.size = 0;
    append(inject, RECORD_FINISHED_ROUND, 4);
    append(inject, 0, 2);
    append(inject, RECORD_HEADER_SIZE, 2);
    write_record(inject, &inject->record);
    inject->round_bytes = 0;
}

static void write_new_events(struct inject *inject)
{
    while (inject->events_written < inject->recording->events.count) {
        const struct event *event = inject->recording->events.items[inject->events_written++];
        uint8_t *attr = copy_bytes(event->attr.data, event->attr.size);
        finished_attr_rewrite(attr, event->attr.size, inject->recording->swap);
        writer_add_event(inject->writer, (struct span){attr, event->attr.size}, event->ids);
        free(attr);
    }
}

static void rewrite_event_descriptions(const struct inject *inject, struct buffer *feature)
{
    struct cursor cursor = cursor_over(buffer_span(feature), inject->recording->swap);
    uint32_t count = cursor_u32(&cursor);
    for (const uint32_t attr_size = cursor_u32(&cursor); count && cursor_skip(&cursor, attr_size); count--) {
        finished_attr_rewrite(feature->data + cursor.position - attr_size, attr_size, cursor.swap);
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

static void write_marks(struct inject *inject)
{
    for (size_t i = 0; i < CHAIN_MARK_COUNT; i++) {
        chain_writer_name_mark(&inject->chains, i, inject->recording->events.items[0],
                               inject->recording->swap);
        write_record(inject, &inject->chains.record);
    }
    inject->has_marks = true;
}

/* perf cannot name the symbols of a killed recording's machine without this. */
static void write_inferred_arch(struct inject *inject)
{
    static const char *const names[] = {[ARCH_X86_64] = "x86_64",
                                        [ARCH_ARM64] = "aarch64",
                                        [ARCH_ARM] = "armv7l",
                                        [ARCH_RISCV64] = "riscv64",
                                        [ARCH_I386] = "i686"};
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
    return sink_drain(inject->sink) || sink_fail(inject->sink, error);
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

static bool write_sample(struct inject *inject, const struct resolved_sample *resolved, struct error *error)
{
    const struct record *record = resolved->record;
    struct sample sample;
    struct sample_layout at;
    sample_decode(record, resolved->sample->event, &sample, &at);
    if (!chain_writer_finish_sample(&inject->chains, record->bytes, &sample, &at, resolved->unwound,
                                    &(struct kept_snapshot){0}))
        return fail(error, "%s has a sample that is too large to hold a call chain", inject->recording->name);
    write_record(inject, &inject->chains.record);
    return true;
}

bool inject_add_sample(struct inject *inject, const struct resolved_sample *sample, struct error *error)
{
    if (!inject->has_marks) {
        write_new_events(inject);
        write_inferred_arch(inject);
        write_marks(inject);
    }
    if (inject->round_bytes >= ROUND_SIZE)
        end_round(inject);
    if (!event_has_call_graphs(sample->sample->event) || event_has_raw_chains(sample->sample->event))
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

void inject_finish(struct inject *inject, struct warnings *warnings)
{
    if (inject->chains.cut_stacks)
        warnings_add(warnings,
                     "%" PRIu64 " stack%s had more frames than a record holds, and lost the outermost",
                     inject->chains.cut_stacks, inject->chains.cut_stacks == 1 ? "" : "s");
    const struct span header = writer_finish(inject->writer);
    if (header.size)
        sink_patch(inject->sink, 0, header);
}

void inject_destroy(struct inject *inject)
{
    writer_destroy(inject->writer);
    buffer_deinit(&inject->record);
    buffer_deinit(&inject->chains.record);
    free(inject);
}
