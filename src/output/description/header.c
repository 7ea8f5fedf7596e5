#include "output/description/header.h"

#include <inttypes.h>

#define RULE "# ========\n"

static void append_fact(struct buffer *out, const char *label, const char *value)
{
    if (!value)
        return;
    buffer_printf(out, "# %s : ", label);
    buffer_append_printable(out, value);
    buffer_append_char(out, '\n');
}

/* Features pad their strings with zeros, and put the padded size before them. */
static const char *take_string(struct cursor *feature)
{
    struct cursor string = cursor_over(cursor_take(feature, cursor_u32(feature)), feature->swap);
    return cursor_string(&string);
}

static void append_string_feature(struct buffer *out, const char *label, struct cursor feature)
{
    const char *text = take_string(&feature);
    append_fact(out, label, *text ? text : NULL);
}

static void append_machine(struct buffer *out, const struct recording *recording)
{
    struct cursor counts = recording_feature(recording, FEATURE_NRCPUS);
    const uint32_t available = cursor_u32(&counts), online = cursor_u32(&counts);
    if (!counts.failed)
        buffer_printf(out, "# nrcpus online : %" PRIu32 "\n# nrcpus avail : %" PRIu32 "\n", online,
                      available);
    append_string_feature(out, "cpudesc", recording_feature(recording, FEATURE_CPUDESC));
    append_string_feature(out, "cpuid", recording_feature(recording, FEATURE_CPUID));
    struct cursor memory = recording_feature(recording, FEATURE_TOTAL_MEM);
    if (cursor_left(&memory))
        buffer_printf(out, "# total memory : %" PRIu64 " kB\n", cursor_u64(&memory));
}

static void append_siblings(struct buffer *out, const char *label, struct cursor *topology)
{
    for (uint32_t count = cursor_u32(topology); count && cursor_left(topology); count--)
        append_fact(out, label, take_string(topology));
}

static void append_nodes(struct buffer *out, struct cursor nodes)
{
    for (uint32_t count = cursor_u32(&nodes); count && cursor_left(&nodes); count--) {
        const uint32_t node = cursor_u32(&nodes);
        const uint64_t total = cursor_u64(&nodes), unused = cursor_u64(&nodes);
        buffer_printf(out, "# node%" PRIu32 " meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB\n",
                      node, total, unused);
        buffer_printf(out, "# node%" PRIu32 " cpu list : ", node);
        buffer_append_printable(out, take_string(&nodes));
        buffer_append_char(out, '\n');
    }
}

static void append_padded(struct buffer *out, const char *text, size_t width, bool to_the_right)
{
    const size_t padding = width - MIN(width, strlen(text));
    buffer_fill(out, ' ', to_the_right ? padding : 0);
    buffer_append_printable(out, text);
    buffer_fill(out, ' ', to_the_right ? 0 : padding);
}

static void append_caches(struct buffer *out, struct cursor caches)
{
    if (cursor_u32(&caches) != 1) /* its version */
        return;
    buffer_append_string(out, "# CPU cache info:\n");
    for (uint32_t count = cursor_u32(&caches); count && cursor_left(&caches); count--) {
        buffer_printf(out, "#  L%" PRIu32 " ", cursor_u32(&caches));
        cursor_skip(&caches, 3 * sizeof(uint32_t)); /* line size, sets and ways */
        append_padded(out, take_string(&caches), 16, false);
        append_padded(out, take_string(&caches), 8, true);
        buffer_append_string(out, " [");
        buffer_append_printable(out, take_string(&caches));
        buffer_append_string(out, "]\n");
    }
}

static void append_pmus(struct buffer *out, struct cursor pmus)
{
    const size_t start = out->size;
    for (uint32_t count = cursor_u32(&pmus); count && cursor_left(&pmus); count--) {
        const uint32_t type = cursor_u32(&pmus);
        buffer_append_string(out, out->size == start ? "# pmu mappings: " : ", ");
        buffer_append_printable(out, take_string(&pmus));
        buffer_printf(out, " = %" PRIu32, type);
    }
    if (out->size != start)
        buffer_append_char(out, '\n');
}

static void append_topology(struct buffer *out, const struct recording *recording)
{
    struct cursor topology = recording_feature(recording, FEATURE_CPU_TOPOLOGY);
    append_siblings(out, "sibling sockets", &topology);
    append_siblings(out, "sibling threads", &topology);
    append_nodes(out, recording_feature(recording, FEATURE_NUMA_TOPOLOGY));
    append_pmus(out, recording_feature(recording, FEATURE_PMU_MAPPINGS));
    append_caches(out, recording_feature(recording, FEATURE_CACHE));
}

static void append_sample_times(struct buffer *out, struct cursor times)
{
    const uint64_t first = cursor_u64(&times), last = cursor_u64(&times), second = 1000000000;
    if (!first || last < first)
        return;
    buffer_printf(out, "# time of first sample : %" PRIu64 ".%06" PRIu64 "\n", first / second,
                  first % second / 1000);
    buffer_printf(out, "# time of last sample : %" PRIu64 ".%06" PRIu64 "\n", last / second,
                  last % second / 1000);
    buffer_printf(out, "# sample duration : %10.3f ms\n", (double)(last - first) / 1e6);
}

void header_append(struct buffer *out, const struct recording *recording, bool with_topology)
{
    buffer_append_string(out, RULE);
    append_fact(out, "hostname", recording->hostname);
    append_fact(out, "os release", recording->kernel_release);
    append_fact(out, "perf version", recording->perf_version);
    append_fact(out, "arch", recording->machine_name);
    append_machine(out, recording);
    append_fact(out, "cmdline", recording->command_line);
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct event *event = recording->events.items[i];
        buffer_append_string(out, "# event : name = ");
        buffer_append_printable(out, event->name);
        buffer_printf(out, ", type = %" PRIu32 ", config = %#" PRIx64 "\n", event->type, event->config);
    }
    if (with_topology)
        append_topology(out, recording);
    append_sample_times(out, recording_feature(recording, FEATURE_SAMPLE_TIME));
    buffer_append_string(out, RULE "#\n");
}
