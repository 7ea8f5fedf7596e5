#include "output/description/event_list.h"

#include "perfdata/events.h"

#include <inttypes.h>

/* The names are those of <linux/perf_event.h>, in the order of their values or bits, with spaces between. */
static const char types[] = "HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT";
static const char hardware_events[] =
    "CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS "
    "BRANCH_MISSES BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND REF_CPU_CYCLES";
static const char software_events[] =
    "CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS PAGE_FAULTS_MIN "
    "PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY BPF_OUTPUT CGROUP_SWITCHES";
static const char sample_fields[] =
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
    "STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
    "DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT";
static const char read_fields[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
static const char branch_kinds[] =
    "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK "
    "IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";
static const char flags[] =
    "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm "
    "freq inherit_stat enable_on_exec task watermark precise_ip precise_ip mmap_data sample_id_all "
    "exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec "
    "use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup "
    "text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain defer_output";

struct attribute {
    const char *name; /* a null one ends a list */
    uint8_t offset, size;
    bool is_hex;
    const char *bit_names;
};

static const struct attribute before_flags[] = {
    {"{ sample_period, sample_freq }", ATTR_PERIOD, 8, false, NULL},
    {"sample_type", ATTR_SAMPLE_TYPE, 8, false, sample_fields},
    {"read_format", ATTR_READ_FORMAT, 8, false, read_fields},
    {0},
};

static const struct attribute after_flags[] = {
    {"{ wakeup_events, wakeup_watermark }", 48, 4, false, NULL},
    {"bp_type", 52, 4, false, NULL},
    {"{ bp_addr, config1 }", 56, 8, true, NULL},
    {"{ bp_len, config2 }", 64, 8, true, NULL},
    {"branch_sample_type", ATTR_BRANCH_SAMPLE_TYPE, 8, false, branch_kinds},
    {"sample_regs_user", ATTR_USER_REGISTERS, 8, true, NULL},
    {"sample_stack_user", ATTR_USER_STACK_SIZE, 4, false, NULL},
    {"clockid", ATTR_CLOCK, 4, false, NULL},
    {"sample_regs_intr", 96, 8, true, NULL},
    {"aux_watermark", 104, 4, false, NULL},
    {"sample_max_stack", ATTR_MAX_STACK, 2, false, NULL},
    {0},
};

/* Empty past the last. */
static struct span nth_name(const char *names, uint64_t index)
{
    for (; index && *names; names++)
        index -= *names == ' ';
    return (struct span){(const uint8_t *)names, strcspn(names, " ")};
}

static void append_constant(struct buffer *out, const char *prefix, const char *names, uint64_t value)
{
    const struct span name = nth_name(names, value);
    if (name.size)
        buffer_printf(out, " (%s%.*s)", prefix, (int)name.size, (const char *)name.data);
}

static void append_bits(struct buffer *out, const char *names, uint64_t bits)
{
    for (; bits; bits &= bits - 1) {
        const struct span name = nth_name(names, (uint64_t)__builtin_ctzll(bits));
        if (name.size)
            buffer_append(out, name.data, name.size);
        else
            buffer_printf(out, "%#" PRIx64, bits & -bits);
        if (bits & (bits - 1))
            buffer_append_char(out, '|');
    }
}

static uint64_t value_at(struct cursor attr, size_t offset, size_t size)
{
    cursor_skip(&attr, offset);
    return cursor_unsigned(&attr, size);
}

static void append_attributes(struct buffer *out, struct cursor attr, const struct attribute *attribute)
{
    for (; attribute->name; attribute++) {
        const uint64_t value = value_at(attr, attribute->offset, attribute->size);
        if (!value)
            continue;
        buffer_printf(out, ", %s: ", attribute->name);
        if (attribute->bit_names)
            append_bits(out, attribute->bit_names, value);
        else
            buffer_printf(out, attribute->is_hex ? "%#" PRIx64 : "%" PRIu64, value);
    }
}

static void append_flags(struct buffer *out, const struct recording *recording, const struct event *event)
{
    struct span name;
    for (unsigned flag = 0; (name = nth_name(flags, flag)).size; flag++) {
        int value = event_has_flag(recording, event, (enum attr_flag)flag);
        if (flag == FLAG_PRECISE_LOW)
            value += 2 * event_has_flag(recording, event, (enum attr_flag)++ flag);
        if (value)
            buffer_printf(out, ", %.*s: %d", (int)name.size, (const char *)name.data, value);
    }
}

static void append_all(struct buffer *out, const struct recording *recording, const struct event *event)
{
    const struct cursor attr = cursor_over(event->attr, recording->swap);
    buffer_printf(out, ": type: %" PRIu32, event->type);
    append_constant(out, "PERF_TYPE_", types, event->type);
    buffer_printf(out, ", size: %" PRIu64 ", config: %#" PRIx64, value_at(attr, ATTR_SIZE, 4), event->config);
    if (event->type == PERF_TYPE_HARDWARE)
        append_constant(out, "PERF_COUNT_HW_", hardware_events, (uint32_t)event->config);
    else if (event->type == PERF_TYPE_SOFTWARE)
        append_constant(out, "PERF_COUNT_SW_", software_events, event->config);
    append_attributes(out, attr, before_flags);
    append_flags(out, recording, event);
    append_attributes(out, attr, after_flags);
}

void event_list_append(struct buffer *out, const struct recording *recording, enum event_detail detail)
{
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct event *event = recording->events.items[i];
        buffer_append_printable(out, event->name);
        if (detail == EVENT_ATTRIBUTES)
            append_all(out, recording, event);
        else if (detail == EVENT_RATE)
            buffer_printf(out, ": sample_%s=%" PRIu64,
                          event_has_flag(recording, event, FLAG_FREQUENCY) ? "freq" : "period",
                          value_at(cursor_over(event->attr, recording->swap), ATTR_PERIOD, 8));
        buffer_append_char(out, '\n');
    }
}
