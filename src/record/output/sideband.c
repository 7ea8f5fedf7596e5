#include "record/output/sideband.h"

#include "base/clock.h"
#include "base/lines.h"
#include "base/sorted.h"
#include "base/table.h"
#include "perfdata/embedded.h"
#include "record/output/liveness.h"

/* In nanoseconds. */
#define LINGER UINT64_C(100000000) /* the kernel reports a thread's exit before it has stopped running */
#define ROLL_CALL_GAP UINT64_C(10000000000)

enum {
    LEAST_GROWTH = 1024,  /* in records, between collections within an epoch */
    SHARE_OF_GARBAGE = 8, /* an epoch may end with one record in so many that is not looked at */
};

struct sideband {
    uint64_t sample_type;
    size_t trailer_size;
    bool is_of_this_machine, is_past_prologue;

    kept_list kept;
    size_t collected_count; /* the length of `kept` after the latest collection */
    size_t needed_count;    /* how many of those were known to be needed */
    size_t unsettled_count; /* and how many were too young to tell */
    uint32_t epoch, oldest_epoch;
    uint64_t newest_time, round_time; /* the newest seen: so far, and when the last round ended */
    uint64_t settled_time;            /* nothing older is still to come */
    uint64_t next_roll_call;

    struct table kallsyms_lines; /* by their hashes */
    struct buffer joined;
};

struct sideband *sideband_create(uint64_t sample_type, bool is_of_this_machine)
{
    const uint64_t optional =
        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct sideband *sideband = allocate(1, sizeof *sideband);
    sideband->sample_type = sample_type;
    sideband->trailer_size = 8 * (2 + (size_t)__builtin_popcountll(sample_type & optional));
    sideband->is_of_this_machine = is_of_this_machine;
    return sideband;
}

void sideband_destroy(struct sideband *sideband)
{
    if (!sideband)
        return;
    array_for_each (slot, &sideband->kept)
        free(slot->record);
    array_deinit(&sideband->kept);
    table_deinit(&sideband->kallsyms_lines);
    buffer_deinit(&sideband->joined);
    free(sideband);
}

static void sweep(struct sideband *sideband)
{
    size_t count = 0;
    array_for_each (slot, &sideband->kept) {
        const struct kept_record *kept = slot->record;
        if (kept->retired != NOT_RETIRED &&
            (kept->retired <= kept->born || kept->retired < sideband->oldest_epoch))
            free(slot->record);
        else
            sideband->kept.items[count++] = *slot;
    }
    sideband->collected_count -= MIN(sideband->collected_count, sideband->kept.count - count);
    sideband->kept.count = count;
}

static void collect(struct sideband *sideband)
{
    kept_list *kept = &sideband->kept;
    struct liveness_options options = {.trailer_size = sideband->trailer_size};
    if (sideband->is_of_this_machine && sideband->settled_time >= sideband->next_roll_call) {
        options.missing_exit_time = MAX(clock_nanoseconds(CLOCK_MONOTONIC), sideband->newest_time);
        sideband->next_roll_call = options.missing_exit_time + ROLL_CALL_GAP;
    }
    sort_by_key(kept->items, kept->count, sizeof *kept->items);
    const size_t settled = count_up_to_key(kept->items, kept->count, sizeof *kept->items,
                                           sideband->settled_time - MIN(sideband->settled_time, LINGER));
    sideband->unsettled_count = kept->count - settled;
    sideband->needed_count = 0;
    liveness_mark(kept, settled, &options);
    for (size_t i = 0; i < settled; i++) {
        struct kept_record *record = kept->items[i].record;
        sideband->needed_count += record->is_needed;
        if (!record->is_needed)
            record->retired = MIN(record->retired, sideband->epoch);
    }
    sort_by_key(kept->items, kept->count, sizeof *kept->items); /* for those that marking has added */
    sweep(sideband);
    sideband->collected_count = kept->count;
}

static void end_round(struct sideband *sideband)
{
    sideband->settled_time = sideband->round_time;
    sideband->round_time = sideband->newest_time;
    if (sideband->kept.count >= sideband->collected_count * 3 / 2 + LEAST_GROWTH)
        collect(sideband);
}

/* Each module that is loaded makes the recorder give all lines again. */
static bool has_new_lines(struct sideband *sideband, struct span text)
{
    const size_t known = sideband->kallsyms_lines.count;
    for (struct span line; lines_next(&text, &line);)
        table_put(&sideband->kallsyms_lines, hash_bytes(line.data, line.size), true);
    return sideband->kallsyms_lines.count > known;
}

static void note_embedded(struct sideband *sideband, struct span record)
{
    const struct embedded embedded = embedded_decode(span_from(record, RECORD_HEADER_SIZE), false);
    const bool is_lasting = embedded.kind == EMBEDDED_KIND_KALLSYMS
                                ? has_new_lines(sideband, embedded.bytes)
                                : embedded.kind == EMBEDDED_KIND_VDSO ||
                                      embedded.kind == EMBEDDED_KIND_INNER_PID || !sideband->is_past_prologue;
    if (is_lasting)
        kept_list_add(&sideband->kept, record, embedded.kind == EMBEDDED_KIND_INNER_PID ? embedded.time : 0,
                      sideband->epoch);
}

static uint64_t note_time(struct sideband *sideband, struct span record, size_t offset)
{
    struct cursor cursor = cursor_over(span_from(record, offset), false);
    const uint64_t time = cursor_u64(&cursor);
    sideband->newest_time = MAX(sideband->newest_time, time);
    return time;
}

static struct span join(struct sideband *sideband, const struct span *pieces, size_t count)
{
    sideband->joined.size = 0;
    for (size_t i = 0; i < count; i++)
        buffer_append(&sideband->joined, pieces[i].data, pieces[i].size);
    return buffer_span(&sideband->joined);
}

void sideband_note(struct sideband *sideband, const struct span *pieces, size_t count)
{
    struct cursor header = cursor_over(pieces[0], false);
    const uint32_t type = cursor_u32(&header);
    if (type == PERF_RECORD_SAMPLE) {
        const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
        note_time(sideband, pieces[0],
                  RECORD_HEADER_SIZE + 8 * (size_t)__builtin_popcountll(sideband->sample_type & before));
        return;
    }
    const struct span record = join(sideband, pieces, count);
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case RECORD_KSYMBOL:
    case PERF_RECORD_CGROUP:
        if (record.size >= RECORD_HEADER_SIZE + 8 + sideband->trailer_size)
            kept_list_add(&sideband->kept, record,
                          note_time(sideband, record, record.size - sideband->trailer_size + 8),
                          sideband->epoch);
        break;
    case RECORD_HEADER_EVENT_TYPE:
        note_embedded(sideband, record);
        break;
    case RECORD_FINISHED_ROUND:
        end_round(sideband);
        break;
    default:
        if (type >= RECORD_HEADER_ATTR && !sideband->is_past_prologue)
            kept_list_add(&sideband->kept, record, 0, sideband->epoch);
        sideband->is_past_prologue |= type == RECORD_FINISHED_INIT;
    }
}

uint32_t sideband_next_epoch(struct sideband *sideband)
{
    const size_t unexamined = sideband->kept.count - sideband->collected_count + sideband->unsettled_count;
    if (unexamined > sideband->needed_count / SHARE_OF_GARBAGE)
        collect(sideband);
    return ++sideband->epoch;
}

void sideband_give_up_before(struct sideband *sideband, uint32_t epoch)
{
    sideband->oldest_epoch = epoch;
    sweep(sideband);
}

void sideband_write(const struct sideband *sideband, uint32_t epoch, struct writer *writer)
{
    /* Exits stay out: perf forgets a process with its last thread, and those in between are not kept. */
    array_for_each (slot, &sideband->kept) {
        const struct record record = record_of_slot(*slot);
        if (slot->record->born < epoch && epoch <= slot->record->retired && record.type != PERF_RECORD_EXIT)
            writer_add_record(writer, record.bytes);
    }
}
