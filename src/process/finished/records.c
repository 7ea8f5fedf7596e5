#include "process/finished/records.h"

#include "perfdata/events.h"

enum {
    WORD = sizeof(uint64_t),
    RAW_SIZE_FIELD = sizeof(uint32_t),
    SMALLEST_CHAIN_ROOM = 8,
    NAME_FIELD_SIZE = 16,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

static void set_flag(uint8_t *attr, enum attr_flag flag, bool value, bool swap)
{
    const uint8_t mask = attr_flag_mask(flag, swap);
    uint8_t *byte = &attr[ATTR_FLAGS + flag / 8];
    *byte = (uint8_t)(value ? *byte | mask : *byte & ~mask);
}

/* The registers go too: given arm64's link register, perf would add the caller that is already there. And it
 * would prefer an LBR stack to the chain. Their mask and the snapshot's size stay, for the notes' sake. */
void finished_attr_rewrite(uint8_t *attr, size_t size, bool swap)
{
    struct cursor fields = cursor_over((struct span){attr, size}, swap);
    cursor_seek(&fields, ATTR_SAMPLE_TYPE);
    const uint64_t type = cursor_u64(&fields), snapshot = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    cursor_seek(&fields, ATTR_BRANCH_SAMPLE_TYPE);
    const struct event event = {.sample_type = type, .branch_sample_type = cursor_u64(&fields)};
    if (size < PERF_ATTR_SIZE_VER0 || !event_has_call_graphs(&event))
        return;
    const uint64_t lbr_stack = event_has_lbr_stacks(&event) ? PERF_SAMPLE_BRANCH_STACK : 0;
    if (lbr_stack)
        store_unsigned(attr + ATTR_BRANCH_SAMPLE_TYPE, event.branch_sample_type & BRANCH_COUNTERS, WORD,
                       swap);
    store_unsigned(attr + ATTR_SAMPLE_TYPE,
                   (type | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW) & ~snapshot & ~lbr_stack, WORD, swap);
    set_flag(attr, FLAG_EXCLUDE_USER_CHAIN, true, swap);
    set_flag(attr, FLAG_DEFER_CHAIN, false, swap);
    set_flag(attr, FLAG_DEFER_OUTPUT, false, swap);
}

static void set_record_size(struct buffer *record, bool swap)
{
    store_unsigned(record->data + offsetof(struct perf_event_header, size), record->size, 2, swap);
}

void chain_writer_name_mark(struct chain_writer *writer, size_t index, const struct event *first, bool swap)
{
    const struct chain_mark *mark = &chain_marks[index];
    const int trailer_words =
        first->has_record_ids ? __builtin_popcountll(first->sample_type & TRAILER_FIELDS) : 0;
    const struct {
        uint64_t value;
        size_t size;
    } fields[] = {{RECORD_KSYMBOL, 4}, {PERF_RECORD_MISC_KERNEL, 2},  {0, 2}, {mark->address, WORD},
                  {mark->size, 4},     {KSYMBOL_TYPE_OUT_OF_LINE, 2}, {0, 2}};
    struct buffer *record = &writer->record;
    record->size = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_unsigned(buffer_extend(record, fields[i].size), fields[i].value, fields[i].size, swap);
    buffer_append_string(record, mark->name);
    buffer_fill(record, 0, NAME_FIELD_SIZE - strlen(mark->name) + (size_t)trailer_words * WORD);
    set_record_size(record, swap);
}

/* With its count. False if frames were left out. */
static bool append_chain(struct buffer *record, const struct unwound *unwound, size_t room, bool swap)
{
    const size_t start = record->size;
    buffer_extend(record, WORD);
    const bool is_whole = finished_chain_encode(unwound, room - 1, record);
    store_unsigned(record->data + start, (record->size - start) / WORD - 1, WORD, swap);
    for (size_t at = start + WORD; swap && at < record->size; at += WORD) {
        uint64_t entry;
        memcpy(&entry, record->data + at, WORD);
        store_unsigned(record->data + at, entry, WORD, swap);
    }
    return is_whole;
}

bool chain_writer_finish_sample(struct chain_writer *writer, struct span source, const struct sample *sample,
                                const struct sample_layout *layout, const struct unwound *unwound,
                                const struct kept_snapshot *kept)
{
    /* As the kernel writes raw data that is empty: its size has 32 bits, and what follows is aligned. */
    static const uint8_t padding[WORD - RAW_SIZE_FIELD];
    const struct span raw = sample->raw.size ? sample->raw : (struct span){padding, sizeof padding},
                      branches =
                          span_slice(source, layout->raw_end, layout->snapshot_start - layout->raw_end),
                      rest = span_from(source, layout->snapshot_end);
    const size_t fixed =
        layout->chain_start + RAW_SIZE_FIELD + raw.size + LEAST_NOTES_SIZE + branches.size + rest.size;
    if (fixed + SMALLEST_CHAIN_ROOM * WORD + WORD > RECORD_MAX_SIZE)
        return false;

    struct buffer *record = &writer->record;
    record->size = 0;
    buffer_append(record, source.data, layout->chain_start);
    const bool is_whole = append_chain(record, unwound, (RECORD_MAX_SIZE - fixed) / WORD, sample->swap);
    writer->cut_stacks += !is_whole;
    const size_t raw_start = record->size;
    memcpy(buffer_extend(record, RAW_SIZE_FIELD + raw.size) + RAW_SIZE_FIELD, raw.data, raw.size);
    notes_encode(&writer->codes, is_whole ? unwound : &(struct unwound){0}, kept, raw.size,
                 RECORD_MAX_SIZE - record->size - branches.size - rest.size, record);
    store_unsigned(record->data + raw_start, record->size - raw_start - RAW_SIZE_FIELD, RAW_SIZE_FIELD,
                   sample->swap);
    buffer_append(record, branches.data, branches.size);
    buffer_append(record, rest.data, rest.size);
    set_record_size(record, sample->swap);
    return true;
}
