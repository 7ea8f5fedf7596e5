#include "record/capture/metadata.h"

#include "base/clock.h"
#include "perfdata/format.h"
#include "process/finished/records.h"
#include "record/capture/stream.h"
#include "record/events/tracepoints.h"
#include "record/system/machine.h"

#include <sys/utsname.h>

enum {
    MAX_COMMAND_LINE_SIZE = 32 << 10, /* it must fit one record */
    UPDATE_OF_NAME = 2,
    UPDATE_ROOM = 32, /* after the name: perf takes the record for one of its fixed size */
};

static void append_string(struct buffer *payload, const char *string)
{
    const size_t length = strlen(string), padded = (length + 8) & ~(size_t)7;
    buffer_append_u32(payload, (uint32_t)padded);
    buffer_append(payload, string, length);
    buffer_fill(payload, 0, padded - length);
}

/* Releases `payload`. */
static void add_feature(struct record_output *output, enum feature feature, struct buffer *payload)
{
    record_output_add_feature(output, feature, buffer_span(payload));
    buffer_deinit(payload);
}

static void add_string(struct record_output *output, enum feature feature, const char *string)
{
    struct buffer payload = {0};
    append_string(&payload, string);
    add_feature(output, feature, &payload);
}

/* The tracker is not listed: its records appear as the first event's, as if that had asked for them. */
static struct perf_event_attr recorded_attr(const struct record_options *options, const struct plan *plan,
                                            size_t event)
{
    struct perf_event_attr attr = plan->events.items[event].attr;
    attr.read_format = PERF_FORMAT_ID;
    attr.inherit = (samples_command(options) || options->pids.count) && !options->sampling.no_inherit &&
                   !plan->events.items[event].refuses_inheritance;
    attr.enable_on_exec = samples_command(options) && !options->sampling.windows.count;
    if (!attr.sample_max_stack)
        attr.sample_max_stack = (uint16_t)MIN(machine_setting("perf_event_max_stack", 0), UINT16_MAX);
    if (event == 0) {
        attr.mmap = attr.mmap2 = attr.comm = attr.task = attr.build_id = true;
        attr.comm_exec = plan->tracker.comm_exec;
        attr.namespaces = plan->tracker.namespaces;
        attr.cgroup = plan->tracker.cgroup;
        attr.ksymbol = plan->tracker.ksymbol;
        attr.mmap_data = plan->tracker.mmap_data;
    }
    if (is_unwound_here(plan, &attr))
        finished_attr_rewrite((uint8_t *)&attr, EVENT_ATTR_SIZE, false);
    return attr;
}

static void add_events(struct record_output *output, const struct record_options *options,
                       const struct plan *plan)
{
    struct buffer descriptions = {0};
    buffer_append_u32(&descriptions, (uint32_t)plan->events.count);
    buffer_append_u32(&descriptions, EVENT_ATTR_SIZE);
    for (size_t event = 0; event < plan->events.count; event++) {
        const struct perf_event_attr attr = recorded_attr(options, plan, event);
        const uint64_t id = recorded_id(event);
        record_output_add_event(output, (struct span){(const uint8_t *)&attr, EVENT_ATTR_SIZE},
                                (struct span){(const uint8_t *)&id, sizeof id});
        buffer_append(&descriptions, &attr, EVENT_ATTR_SIZE);
        buffer_append_u32(&descriptions, 1);
        append_string(&descriptions, plan->events.items[event].name);
        buffer_append_u64(&descriptions, id);
    }
    add_feature(output, FEATURE_EVENT_DESC, &descriptions);
}

static void add_groups(struct record_output *output, const struct plan *plan)
{
    struct buffer payload = {0};
    uint32_t count = 0;
    buffer_append_u32(&payload, count);
    array_for_each (event, &plan->events) {
        if (event->group_size < 2)
            continue;
        append_string(&payload, "{anon_group}");
        buffer_append_u32(&payload, (uint32_t)(event - plan->events.items));
        buffer_append_u32(&payload, (uint32_t)event->group_size);
        count++;
    }
    memcpy(payload.data, &count, sizeof count);
    if (count)
        add_feature(output, FEATURE_GROUP_DESC, &payload);
    else
        buffer_deinit(&payload);
}

static void add_tracing_data(struct record_output *output, const struct record_options *options)
{
    struct buffer payload = {0};
    tracepoints_describe(&options->events, &payload);
    if (payload.size)
        add_feature(output, FEATURE_TRACING_DATA, &payload);
}

static void add_command_line(struct record_output *output, char *const *arguments)
{
    struct buffer payload = {0};
    uint32_t count = 1;
    buffer_append_u32(&payload, count);
    append_string(&payload, "unspool-record");
    for (; *arguments && payload.size + strlen(*arguments) < MAX_COMMAND_LINE_SIZE; arguments++, count++)
        append_string(&payload, *arguments);
    memcpy(payload.data, &count, sizeof count);
    add_feature(output, FEATURE_CMDLINE, &payload);
}

static void add_cpu_counts(struct record_output *output, const struct plan *plan)
{
    uint32_t limit = 0, online = 0;
    array_for_each (cpu, &plan->cpus) {
        limit = MAX(limit, (uint32_t)cpu->number + 1);
        online += cpu->is_online;
    }
    const uint32_t counts[] = {limit, online};
    record_output_add_feature(output, FEATURE_NRCPUS, (struct span){(const uint8_t *)counts, sizeof counts});
}

/* One moment on both clocks, from which samples get their time of day. */
static void add_clock(struct record_output *output, clockid_t clock)
{
    struct buffer payload = {0};
    buffer_append_u32(&payload, CLOCK_DATA_VERSION);
    buffer_append_u32(&payload, (uint32_t)clock);
    buffer_append_u64(&payload, clock_nanoseconds(CLOCK_REALTIME));
    buffer_append_u64(&payload, clock_nanoseconds(clock));
    add_feature(output, FEATURE_CLOCK_DATA, &payload);
}

/* From a pipe, perf 6.1 takes the names of events only in this form. */
static void add_event_names(struct record_output *output, const struct plan *plan)
{
    struct buffer record = {0};
    for (size_t event = 0; event < plan->events.count; event++) {
        record_begin(&record, RECORD_EVENT_UPDATE, 0);
        buffer_append_u64(&record, UPDATE_OF_NAME);
        buffer_append_u64(&record, recorded_id(event));
        buffer_append(&record, plan->events.items[event].name, strlen(plan->events.items[event].name));
        buffer_fill(&record, 0, UPDATE_ROOM);
        record_end(&record);
        record_output_add(output, buffer_span(&record));
    }
    buffer_deinit(&record);
}

void metadata_write(struct record_output *output, const struct record_options *options,
                    const struct plan *plan)
{
    struct utsname system = {0};
    uname(&system);
    char *machine = machine_name();
    add_string(output, FEATURE_ARCH, machine);
    free(machine);
    add_string(output, FEATURE_HOSTNAME, system.nodename);
    add_string(output, FEATURE_OSRELEASE, system.release);
    add_string(output, FEATURE_VERSION, "unspool-" UNSPOOL_VERSION);
    add_cpu_counts(output, plan);
    add_command_line(output, options->arguments);
    add_events(output, options, plan);
    add_groups(output, plan);
    add_tracing_data(output, options);
    if (plan->tracker.use_clockid)
        add_clock(output, plan->tracker.clockid);
    add_event_names(output, plan);
}
