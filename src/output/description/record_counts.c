#include "output/description/record_counts.h"

#include "perfdata/records.h"

#include <inttypes.h>

const char *record_type_name(uint32_t type)
{
    static const char *const names[COUNTED_RECORD_TYPES] = {[PERF_RECORD_MMAP] = "MMAP",
                                                            "LOST",
                                                            "COMM",
                                                            "EXIT",
                                                            "THROTTLE",
                                                            "UNTHROTTLE",
                                                            "FORK",
                                                            "READ",
                                                            "SAMPLE",
                                                            "MMAP2",
                                                            "AUX",
                                                            "ITRACE_START",
                                                            "LOST_SAMPLES",
                                                            "SWITCH",
                                                            "SWITCH_CPU_WIDE",
                                                            "NAMESPACES",
                                                            "KSYMBOL",
                                                            "BPF_EVENT",
                                                            "CGROUP",
                                                            "TEXT_POKE",
                                                            "AUX_OUTPUT_HW_ID",
                                                            "CALLCHAIN_DEFERRED",
                                                            [RECORD_HEADER_ATTR] = "ATTR",
                                                            "EVENT_TYPE",
                                                            "TRACING_DATA",
                                                            "BUILD_ID",
                                                            "FINISHED_ROUND",
                                                            "ID_INDEX",
                                                            "AUXTRACE_INFO",
                                                            "AUXTRACE",
                                                            "AUXTRACE_ERROR",
                                                            "THREAD_MAP",
                                                            "CPU_MAP",
                                                            "STAT_CONFIG",
                                                            "STAT",
                                                            "STAT_ROUND",
                                                            "EVENT_UPDATE",
                                                            "TIME_CONV",
                                                            "FEATURE",
                                                            "COMPRESSED",
                                                            "FINISHED_INIT",
                                                            "COMPRESSED2"};
    return type < COUNT_OF(names) && names[type] ? names[type] : "UNKNOWN";
}

void record_counts_add(struct record_counts *counts, uint32_t type, const struct event *event)
{
    if (type == RECORD_PAYLOAD)
        return;
    counts->total++;
    counts->by_type[type < COUNTED_RECORD_TYPES ? type : 0]++;
    if (event) {
        array_extend(&counts->samples, (size_t)event->index + 1);
        counts->samples.items[event->index]++;
    }
}

static void append_count(struct buffer *out, const char *name, uint64_t count)
{
    buffer_printf(out, "%20s events: %10" PRIu64, name, count);
}

void record_counts_append(struct buffer *out, const struct record_counts *counts,
                          const struct recording *recording)
{
    buffer_append_string(out, "\nAggregated stats:\n");
    append_count(out, "TOTAL", counts->total);
    buffer_append_char(out, '\n');
    for (uint32_t type = 0; type < COUNTED_RECORD_TYPES; type++) {
        if (!counts->by_type[type])
            continue;
        append_count(out, record_type_name(type), counts->by_type[type]);
        buffer_printf(out, "  (%4.1f%%)\n", 100.0 * (double)counts->by_type[type] / (double)counts->total);
    }
    for (size_t i = 0; i < counts->samples.count; i++) {
        if (!counts->samples.items[i])
            continue;
        buffer_append_printable(out, recording->events.items[i]->name);
        buffer_append_string(out, " stats:\n");
        append_count(out, "SAMPLE", counts->samples.items[i]);
        buffer_append_char(out, '\n');
    }
}

void record_counts_deinit(struct record_counts *counts)
{
    array_deinit(&counts->samples);
}
