#include "perfdata/sample.h"

#include "perfdata/records.h"

enum {
    WORD = sizeof(uint64_t),
    BRANCH_ENTRY_SIZE = 3 * WORD,
};

bool event_has_call_graphs(const struct event *event)
{
    return event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
           event_has_raw_chains(event);
}

bool event_has_raw_chains(const struct event *event)
{
    return event->wait_role == WAIT_ROLE_WHOLE &&
           (event->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_CALLCHAIN)) == PERF_SAMPLE_RAW;
}

bool event_has_lbr_stacks(const struct event *event)
{
    return event->sample_type & PERF_SAMPLE_BRANCH_STACK && event->sample_type & PERF_SAMPLE_CALLCHAIN &&
           event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool event_is_clock(const struct event *event)
{
    if (event->wait_role == WAIT_ROLE_WHOLE || event->wait_role == WAIT_ROLE_THREAD_TIME)
        return true;
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK);
}

static uint64_t word_if(struct cursor *body, uint64_t is_present)
{
    return is_present ? cursor_u64(body) : 0;
}

static size_t counter_times_size(uint64_t format)
{
    return WORD * (size_t)(!!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
                           !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static size_t counter_size(uint64_t format)
{
    return WORD * (size_t)(1 + !!(format & PERF_FORMAT_ID) + !!(format & READ_FORMAT_LOST));
}

static struct span take_counters(struct cursor *body, uint64_t format)
{
    const size_t start = body->position;
    const uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
    cursor_skip(body, counter_times_size(format));
    cursor_take_array(body, count, counter_size(format));
    return span_slice(body->bytes, start, body->position - start);
}

bool sample_counter(const struct sample *sample, size_t index, uint64_t *id, uint64_t *value)
{
    const uint64_t format = sample->event->read_format;
    struct cursor counters = cursor_over(sample->counters, sample->swap);
    if (format & PERF_FORMAT_GROUP) {
        cursor_skip(&counters, WORD + counter_times_size(format) + (uint64_t)index * counter_size(format));
        *value = cursor_u64(&counters);
    } else {
        *value = cursor_u64(&counters);
        cursor_skip(&counters, index ? UINT64_MAX : counter_times_size(format));
    }
    *id = cursor_u64(&counters);
    return (format & PERF_FORMAT_ID) && !counters.failed;
}

static struct span take_branches(struct cursor *body, const struct event *event)
{
    const uint64_t count = cursor_u64(body);
    word_if(body, event->branch_sample_type & BRANCH_HARDWARE_INDEX);
    const struct span entries = cursor_take_array(body, count, BRANCH_ENTRY_SIZE);
    cursor_take_array(body, event->has_branch_counters ? count : 0, WORD);
    return entries;
}

/* False if the registers are of a kind whose size is unknown, which hides all that follows them. */
static bool decode_snapshot(struct cursor *body, const struct event *event, uint64_t type,
                            struct sample *sample)
{
    const uint64_t abi = word_if(body, type & PERF_SAMPLE_REGS_USER);
    if (abi > REGISTER_ABI_64)
        return false;
    sample->register_abi = (enum register_abi)abi;
    sample->user_registers = cursor_take(body, abi ? (uint64_t)event->user_register_count * WORD : 0);

    sample->user_stack_room = word_if(body, type & PERF_SAMPLE_STACK_USER);
    sample->user_stack = cursor_take(body, sample->user_stack_room);
    const uint64_t valid = word_if(body, sample->user_stack_room);
    sample->user_stack.size = (size_t)MIN(sample->user_stack.size, valid);
    return true;
}

static void split_notes_from_raw(struct sample *sample)
{
    const size_t end = sample->raw.size - MIN(sample->raw.size, NOTES_TAIL_SIZE);
    struct cursor tail = cursor_little_endian(span_from(sample->raw, end));
    const size_t start = cursor_u16(&tail);
    const struct span signature = cursor_take(&tail, sizeof NOTES_SIGNATURE - 1);
    const uint8_t version = cursor_u8(&tail);
    if (!signature.data || tail.failed || start > end ||
        !span_starts_with(signature, span_of_string(NOTES_SIGNATURE)))
        return;
    if (version == NOTES_VERSION)
        sample->notes = span_slice(sample->raw, start, end - start);
    sample->raw.size = start;
}

static void decode_fixed_fields(struct cursor *body, const struct event *event, uint64_t type,
                                struct sample *sample)
{
    word_if(body, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(body, type & PERF_SAMPLE_IP);
    sample->pid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
    sample->tid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
    sample->time = word_if(body, type & PERF_SAMPLE_TIME);
    sample->address = word_if(body, type & PERF_SAMPLE_ADDR);
    word_if(body, type & PERF_SAMPLE_ID);
    word_if(body, type & PERF_SAMPLE_STREAM_ID);
    sample->cpu = -1;
    if (type & PERF_SAMPLE_CPU) {
        sample->cpu = (int32_t)cursor_u32(body);
        cursor_skip(body, sizeof(uint32_t));
    }
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : MAX(event->fixed_period, 1);
}

static bool decode(const struct record *record, const struct event *event, uint64_t type, bool swap,
                   struct sample *sample, struct sample_layout *layout)
{
    struct cursor body = record_body(record);
    body.swap = swap;
    struct sample_layout found;
    sample->event = event;
    sample->swap = record->swap;
    sample->misc = record->misc;
    decode_fixed_fields(&body, event, type, sample);
    sample->counters = type & PERF_SAMPLE_READ ? take_counters(&body, event->read_format) : (struct span){0};

    found.chain_start = body.position;
    sample->chain = cursor_take_array(&body, word_if(&body, type & PERF_SAMPLE_CALLCHAIN), WORD);
    sample->deferred_chain = (struct span){0};
    found.chain_end = body.position;

    sample->raw = cursor_take(&body, type & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0);
    sample->lbr_stack = sample->notes = (struct span){0};
    if (sample->raw.size && event->excludes_user_chain)
        split_notes_from_raw(sample);
    found.raw_end = found.snapshot_start = body.position;
    if (type & PERF_SAMPLE_BRANCH_STACK && event_has_lbr_stacks(event)) {
        sample->lbr_stack = take_branches(&body, event);
    } else if (type & PERF_SAMPLE_BRANCH_STACK) {
        take_branches(&body, event);
        found.snapshot_start = body.position;
    }
    const bool is_known = decode_snapshot(&body, event, type, sample);
    found.snapshot_end = body.position;
    if (!is_known) {
        sample->register_abi = REGISTER_ABI_NONE;
        sample->user_registers = sample->user_stack = (struct span){0};
        sample->user_stack_room = 0;
    }

    /* Nothing after the weight is of use here. */
    sample->weight = word_if(&body, is_known ? type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT) : 0);
    if (type & SAMPLE_WEIGHT_STRUCT)
        sample->weight &= UINT32_MAX;
    if (layout)
        *layout = found;
    return !body.failed;
}

/* The usual sample gets a copy of the decoder from which the compiler has dropped all that is rare. */
__attribute__((flatten)) bool sample_decode(const struct record *record, const struct event *event,
                                            struct sample *sample, struct sample_layout *layout)
{
    const uint64_t type = event->sample_type, always = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    const uint64_t rare = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_READ | PERF_SAMPLE_RAW |
                          PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT;
    if (LIKELY((type & (always | rare)) == always && !record->swap && !layout))
        return decode(record, event, (type | always) & ~rare, false, sample, NULL);
    return decode(record, event, type, record->swap, sample, layout);
}

struct span sample_branches(const struct record *record, const struct sample *sample)
{
    const struct event *event = sample->event;
    struct sample decoded;
    struct sample_layout layout;
    if (!record || record->type != PERF_RECORD_SAMPLE || !(event->sample_type & PERF_SAMPLE_BRANCH_STACK) ||
        !sample_decode(record, event, &decoded, &layout))
        return (struct span){0};
    struct cursor body = record_body(record);
    cursor_seek(&body, layout.chain_end);
    cursor_skip(&body, event->sample_type & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0);
    return take_branches(&body, event);
}

/* From the end, which spares every sample the fields between. Only AUX data has a varying size there. */
uint64_t sample_cgroup(const struct record *record, const struct event *event)
{
    const uint64_t later = event->sample_type & (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
    const size_t from_end = WORD * (1 + (size_t)__builtin_popcountll(later));
    if ((event->sample_type & (PERF_SAMPLE_CGROUP | PERF_SAMPLE_AUX)) != PERF_SAMPLE_CGROUP)
        return 0;
    struct cursor tail = cursor_over(span_from(record->bytes, record->bytes.size - from_end), record->swap);
    return cursor_u64(&tail);
}
