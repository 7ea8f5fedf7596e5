#include "jit/jitdump.h"

#include "base/cursor.h"
#include "base/table.h"

#include <elf.h>

enum {
    MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    FLAG_CYCLE_COUNTER = 1,
    EH_FRAME_HEADER_VERSION = 1,
};

enum jitdump_record_type {
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    RECORD_UNWIND = 4,
};

static const uint64_t longest_wait = UINT64_C(3600000000000); /* from the header to the first record */

struct jitdump_reader {
    struct code_log *log;
    struct table moves; /* code index to the number of its latest version, plus one */
    /* These two records come before the load that they describe. */
    struct span line_entries, eh_frame;
    uint64_t lines_address;
};

static void add_version(struct jitdump_reader *reader, const struct code_version *version, uint64_t index)
{
    if (code_log_add(reader->log, version))
        table_put(&reader->moves, index, reader->log->versions.count);
}

static void read_load(struct jitdump_reader *reader, struct cursor *record, uint64_t time)
{
    struct code_version version = {.since = time, .eh_frame = reader->eh_frame};
    version.writer = (int32_t)cursor_u32(record);
    cursor_skip(record, 12); /* tid, mapping */
    version.address = cursor_u64(record);
    version.size = cursor_u64(record);
    const uint64_t index = cursor_u64(record);
    version.name = cursor_string(record);
    version.code = span_slice(record->bytes, record->position, version.size);
    if (reader->lines_address == version.address) {
        version.line_entries = reader->line_entries;
        version.line_base = version.address;
        reader->line_entries = (struct span){0};
    }
    reader->eh_frame = (struct span){0};
    if (!record->failed)
        add_version(reader, &version, index);
}

static void read_move(struct jitdump_reader *reader, struct cursor *record, uint64_t time)
{
    cursor_skip(record, 16); /* pid, tid, mapping */
    const uint64_t from = cursor_u64(record), to = cursor_u64(record);
    cursor_skip(record, 8); /* the size, which a move cannot change */
    const uint64_t index = cursor_u64(record), number = table_get(&reader->moves, index);
    if (record->failed || !number || reader->log->versions.items[number - 1].address != from)
        return;
    struct code_version *old = &reader->log->versions.items[number - 1], moved = *old;
    old->until = time;
    moved.address = to;
    moved.since = time;
    moved.until = 0;
    add_version(reader, &moved, index);
}

static void read_lines(struct jitdump_reader *reader, struct cursor *record)
{
    reader->lines_address = cursor_u64(record);
    reader->line_entries = span_from(record->bytes, record->position);
}

/* The specification puts .eh_frame_hdr first. perf expects it last, and so runtimes put it there. The first
 * byte tells: .eh_frame begins with a length that is a multiple of four. */
static void read_unwind(struct jitdump_reader *reader, struct cursor *record)
{
    const uint64_t size = cursor_u64(record), header_size = cursor_u64(record);
    cursor_skip(record, 8); /* the mapped size */
    const struct span data = cursor_take(record, size);
    const bool header_first = data.size && data.data[0] == EH_FRAME_HEADER_VERSION;
    reader->eh_frame = span_slice(data, header_first ? header_size : 0, size - header_size);
}

static void read_record(struct jitdump_reader *reader, uint32_t type, uint64_t time, struct cursor *record)
{
    if (type == RECORD_LOAD)
        read_load(reader, record, time);
    else if (type == RECORD_MOVE)
        read_move(reader, record, time);
    else if (type == RECORD_LINES)
        read_lines(reader, record);
    else if (type == RECORD_UNWIND)
        read_unwind(reader, record);
}

static bool read_records(struct jitdump_reader *reader, struct cursor *file, struct error *error)
{
    while (cursor_left(file)) {
        const size_t start = file->position;
        const uint32_t type = cursor_u32(file), size = cursor_u32(file);
        const uint64_t time = cursor_u64(file);
        if (!file->failed && !type && !size && !time)
            return true; /* room that the runtime set aside and never filled */
        if (!file->failed && size < RECORD_HEADER_SIZE)
            return fail(error, "the record at byte %zu is damaged", start);
        struct cursor record = cursor_over(cursor_take(file, size - RECORD_HEADER_SIZE), file->swap);
        if (file->failed)
            return fail(error, "it is cut short in the record at byte %zu", start);
        read_record(reader, type, time, &record);
    }
    return true;
}

/* V8 and CPython stamp the header in microseconds of another clock than their records'. */
static uint64_t opening_time(uint64_t header_time, struct cursor records)
{
    cursor_skip(&records, 8);
    const uint64_t first_time = cursor_u64(&records);
    return !header_time || first_time - header_time < longest_wait ? header_time : first_time;
}

/* Nothing in its header tells LLVM's dump, but its tables begin with their functions' first instruction. */
static bool lines_begin_at(const struct code_log *log, bool swap, uint64_t offset)
{
    bool is_seen = false;
    array_for_each (version, &log->versions) {
        struct cursor entries = cursor_over(version->line_entries, swap);
        if (!cursor_u64(&entries))
            continue;
        const uint64_t first = cursor_u64(&entries) - version->line_base;
        if (first < offset)
            return false;
        is_seen |= first == offset;
    }
    return is_seen;
}

/* V8 and LLVM's PerfJITEventListener add the size of the ELF header that `perf inject` would put before the
 * code. LLVM takes that of a 64-bit file on any machine. */
static uint64_t find_line_shift(const struct jitdump *dump, const struct code_log *log, uint32_t machine)
{
    if (jitdump_is_from_v8(dump))
        return machine == EM_ARM || machine == EM_386 ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    return lines_begin_at(log, dump->swap, sizeof(Elf64_Ehdr)) ? sizeof(Elf64_Ehdr) : 0;
}

bool jitdump_read(struct span bytes, struct jitdump *dump, struct code_log *log, struct error *error)
{
    struct cursor file = cursor_over(bytes, false);
    const uint32_t magic = cursor_u32(&file);
    *dump = (struct jitdump){.swap = magic == __builtin_bswap32(MAGIC)};
    if (magic != MAGIC && !dump->swap)
        return fail(error, bytes.size ? "it is not a jitdump" : "it is empty");
    file.swap = dump->swap;
    cursor_skip(&file, 4); /* the version: all so far share this layout */
    const uint32_t header_size = cursor_u32(&file), machine = cursor_u32(&file), padding = cursor_u32(&file);
    cursor_skip(&file, 4); /* pid */
    const uint64_t time = cursor_u64(&file);
    dump->counts_cycles = cursor_u64(&file) & FLAG_CYCLE_COUNTER;
    cursor_seek(&file, header_size);
    if (file.failed || header_size < HEADER_SIZE)
        return fail(error, "its header is damaged");
    dump->opened_at = opening_time(time, file);
    dump->producer = producer_of_jitdump(padding);

    struct jitdump_reader reader = {.log = log};
    const bool whole = read_records(&reader, &file, error);
    table_deinit(&reader.moves);
    dump->line_shift = find_line_shift(dump, log, machine);
    return whole;
}
