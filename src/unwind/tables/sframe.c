#include "unwind/tables/sframe.h"

#include "base/cursor.h"
#include "unwind/tables/format.h"

#define SEGMENT_SFRAME 0x6474e554 /* PT_GNU_SFRAME */

enum {
    MAGIC = 0xdee2,

    FLAG_SORTED = 1,
    FLAG_START_IS_SELF_RELATIVE = 4,

    INFO_ROWS_REPEAT = 0x10,
    INFO_SIGNAL_FRAME = 0x80,
    FLEXIBLE_ROWS = 1,
    VERSION_1_REPEAT_SIZE = 16,

    CONTROL_FROM_REGISTER = 1,
    CONTROL_DEREFERENCE = 2,
};

static size_t function_size(const struct sframe_table *table)
{
    return table->version == 1 ? 17 : table->version == 2 ? 20 : 16;
}

bool sframe_table_init(struct sframe_table *table, const struct architecture *architecture, struct span bytes,
                       uint64_t address)
{
    *table = (struct sframe_table){.architecture = architecture, .address = address};
    struct cursor cursor = cursor_little_endian(bytes);
    const uint16_t magic = cursor_u16(&cursor);
    table->version = cursor_u8(&cursor);
    table->flags = cursor_u8(&cursor);
    const uint8_t abi = cursor_u8(&cursor);
    table->fixed_fp = (int8_t)cursor_u8(&cursor);
    table->fixed_return_address = (int8_t)cursor_u8(&cursor);
    const uint8_t auxiliary_size = cursor_u8(&cursor);
    const uint32_t function_count = cursor_u32(&cursor);
    cursor_u32(&cursor); /* rows in all */
    const uint32_t rows_size = cursor_u32(&cursor);
    const uint32_t functions_offset = cursor_u32(&cursor);
    const uint32_t rows_offset = cursor_u32(&cursor);
    const uint64_t body = cursor.position + auxiliary_size;

    if (cursor.failed || magic != MAGIC || table->version < 1 || table->version > 3 ||
        abi != architecture->sframe_abi || !(table->flags & FLAG_SORTED))
        return false;
    table->functions_offset = body + functions_offset;
    table->functions =
        span_slice(bytes, table->functions_offset, (uint64_t)function_count * function_size(table));
    table->rows = span_slice(bytes, body + rows_offset, rows_size);
    table->function_count = table->functions.size ? function_count : 0;
    return table->function_count > 0;
}

static bool read_function(const struct sframe_table *table, size_t index, struct sframe_function *function)
{
    const size_t offset = index * function_size(table);
    struct cursor cursor = cursor_little_endian(span_from(table->functions, offset));
    const uint64_t base = table->flags & FLAG_START_IS_SELF_RELATIVE ? table->functions_offset + offset : 0;
    function->start = table->address + base + (uint64_t)cursor_signed(&cursor, table->version == 3 ? 8 : 4);
    function->end = function->start + cursor_u32(&cursor);
    function->rows = span_from(table->rows, cursor_u32(&cursor));

    if (table->version == 3) /* the rest has moved in front of the rows */
        cursor = cursor_little_endian(function->rows);
    function->row_count = table->version == 3 ? cursor_u16(&cursor) : cursor_u32(&cursor);
    function->info = cursor_u8(&cursor);
    function->more_info = table->version == 3 ? cursor_u8(&cursor) : 0;
    function->repeat_size = table->version == 1 ? VERSION_1_REPEAT_SIZE : cursor_u8(&cursor);
    if (table->version == 3)
        function->rows = span_from(function->rows, cursor.position);
    return !cursor.failed;
}

bool sframe_find(const struct sframe_table *table, uint64_t address, struct sframe_function *function)
{
    size_t next = 0;
    for (size_t high = table->function_count; next < high;) {
        const size_t middle = next + (high - next) / 2;
        read_function(table, middle, function);
        if (function->start <= address)
            next = middle + 1;
        else
            high = middle;
    }
    return next && read_function(table, next - 1, function) && address < function->end;
}

struct row {
    bool is_based_on_sp;
    size_t word_size;
    struct cursor words;
};

static bool find_row(const struct sframe_function *function, uint64_t address, struct row *row)
{
    uint64_t offset = address - function->start;
    if (function->info & INFO_ROWS_REPEAT) {
        if (!function->repeat_size)
            return false;
        offset %= function->repeat_size;
    }
    struct cursor cursor = cursor_little_endian(function->rows);
    bool found = false;
    for (uint32_t i = 0; i < function->row_count && !cursor.failed; i++) {
        if (cursor_unsigned(&cursor, 1U << (function->info & 15)) > offset)
            break;
        const uint8_t info = cursor_u8(&cursor);
        row->is_based_on_sp = info & 1;
        row->word_size = 1U << (info >> 5 & 3);
        row->words = cursor_little_endian(cursor_take_array(&cursor, info >> 1 & 15, row->word_size));
        found = true;
    }
    return found && !cursor.failed && row->word_size <= 4;
}

static int32_t next_offset(struct row *row)
{
    return (int32_t)cursor_signed(&row->words, row->word_size);
}

/* Leaves `location` alone where the row says nothing of it. */
static void read_flexible_location(struct row *row, struct location *location)
{
    const uint64_t control = cursor_left(&row->words) ? cursor_unsigned(&row->words, row->word_size) : 0;
    if (!control)
        return;
    const unsigned base =
        control & CONTROL_FROM_REGISTER ? (unsigned)MIN(control >> 3, INT8_MAX) : REGISTER_CFA;
    const int32_t offset = next_offset(row);
    *location = control & CONTROL_DEREFERENCE ? location_memory(base, offset) : location_value(base, offset);
}

bool sframe_find_rule(const struct sframe_table *table, const struct sframe_function *function,
                      uint64_t address, struct rule *rule)
{
    const struct architecture *architecture = table->architecture;
    struct row row;
    if ((table->version == 3 && function->info & INFO_SIGNAL_FRAME) || !find_row(function, address, &row))
        return false;

    rule_init(rule, architecture, SOURCE_SFRAME);
    struct location *fp = &rule->registers[architecture->record.pointer];
    if (table->fixed_return_address)
        rule->return_address = location_memory(REGISTER_CFA, table->fixed_return_address);
    if (table->fixed_fp)
        *fp = location_memory(REGISTER_CFA, table->fixed_fp);

    if (!cursor_left(&row.words)) {
        rule->return_address = (struct location){.kind = LOCATION_UNDEFINED};
    } else if ((function->more_info & 31) == FLEXIBLE_ROWS) {
        read_flexible_location(&row, &rule->cfa);
        read_flexible_location(&row, &rule->return_address);
        read_flexible_location(&row, fp);
    } else {
        rule->cfa = location_value(row.is_based_on_sp ? architecture->sp : architecture->record.pointer,
                                   next_offset(&row));
        if (!table->fixed_return_address && cursor_left(&row.words))
            rule->return_address = location_memory(REGISTER_CFA, next_offset(&row));
        if (cursor_left(&row.words))
            *fp = location_memory(REGISTER_CFA, next_offset(&row));
    }
    rule_finish(rule, architecture);
    return !row.words.failed;
}

static void *index_create(struct module *module, const struct architecture *architecture)
{
    uint64_t address;
    const struct span bytes = find_loaded_table(module_code(module), SEGMENT_SFRAME, ".sframe", &address);
    struct sframe_table table;
    return sframe_table_init(&table, architecture, bytes, address) ? copy_bytes(&table, sizeof table) : NULL;
}

static bool find(const void *table, const struct architecture *architecture, uint64_t address,
                 struct table_entry *entry, struct rule *rule)
{
    (void)architecture;
    struct sframe_function found;
    if (!sframe_find(table, address, &found))
        return false;
    *entry = (struct table_entry){found.start, found.end, .is_one_function = true};
    return !rule || sframe_find_rule(table, &found, address, rule);
}

const struct table_format sframe_format = {index_create, free, find};
