#include "unwind/tables/cfi.h"

#include "base/cursor.h"
#include "base/sorted.h"
#include "unwind/tables/dwarf_codes.h"

enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
    LINKER_TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, /* the only one that linkers write */
    LINKER_TABLE_ROW_SIZE = 8,
    MAX_AUGMENTATION_LENGTH = 16,
};

static uint64_t read_encoded_number(struct cursor *cursor, uint8_t encoding, uint8_t word_size)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
        return cursor_unsigned(cursor, word_size);
    case DW_EH_PE_uleb128:
        return cursor_uleb128(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb128(cursor);
    case DW_EH_PE_udata2:
    case DW_EH_PE_udata4:
    case DW_EH_PE_udata8:
        return cursor_unsigned(cursor, 1U << ((encoding & 7) - 1));
    case DW_EH_PE_sdata2:
    case DW_EH_PE_sdata4:
    case DW_EH_PE_sdata8:
        return (uint64_t)cursor_signed(cursor, 1U << ((encoding & 7) - 1));
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_address(const struct cfi_section *section, struct cursor *cursor, uint8_t encoding)
{
    const uint64_t field = section->address +
                           ((uintptr_t)cursor->bytes.data - (uintptr_t)section->bytes.data) +
                           cursor->position;
    uint64_t address = read_encoded_number(cursor, encoding, section->word_size);
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        address += field;
    else if ((encoding & ENCODING_BASE) == DW_EH_PE_datarel)
        address += section->address;
    else if (encoding & ENCODING_BASE)
        cursor_fail(cursor);
    return section->word_size == 4 ? (uint32_t)address : address;
}

/* What common entries and function entries begin with. */
struct cfi_record {
    struct cursor body;
    uint64_t next;
    bool is_common;
    uint64_t common_offset;
};

static bool read_record(const struct cfi_section *section, uint64_t offset, struct cfi_record *record)
{
    struct cursor cursor = cursor_little_endian(section->bytes);
    cursor_seek(&cursor, offset);
    uint64_t length = cursor_u32(&cursor);
    const bool is_long = length == UINT32_MAX;
    if (is_long)
        length = cursor_u64(&cursor);
    const uint64_t id_offset = cursor.position;
    record->body = cursor_little_endian(cursor_take(&cursor, length));
    record->next = cursor.position;

    const uint64_t id = cursor_unsigned(&record->body, is_long && section->is_debug_frame ? 8 : 4);
    record->is_common = section->is_debug_frame ? id == (is_long ? UINT64_MAX : UINT32_MAX) : id == 0;
    record->common_offset = section->is_debug_frame ? id : id_offset - id;
    return !cursor.failed;
}

static bool read_augmentation(struct span letters, struct cursor data, struct cfi_entry *entry)
{
    for (size_t i = 0; i < letters.size; i++) {
        switch (letters.data[i]) {
        case 'R':
            entry->address_encoding = cursor_u8(&data);
            break;
        case 'P':
            read_encoded_number(&data, cursor_u8(&data), entry->section->word_size);
            break;
        case 'L':
            cursor_u8(&data);
            break;
        case 'S':
            entry->is_signal_frame = true;
            break;
        case 'B': /* arm64's second signing key, and its memory tags: neither has data */
        case 'G':
            break;
        default: /* its data has an unknown size, so what follows cannot be found */
            return !memchr(letters.data + i, 'R', letters.size - i);
        }
    }
    return !data.failed;
}

static bool read_common_entry(uint64_t offset, struct cfi_entry *entry, bool *has_augmentation_data)
{
    struct cfi_record record;
    if (!read_record(entry->section, offset, &record) || !record.is_common)
        return false;
    struct cursor *body = &record.body;
    const uint8_t version = cursor_u8(body);
    if (version != 1 && version != 3 && version != 4)
        return false;
    const struct span room = span_from(body->bytes, body->position);
    if (!room.size || !memchr(room.data, 0, MIN(room.size, MAX_AUGMENTATION_LENGTH)))
        return false;
    const char *augmentation = cursor_string(body);
    if (version == 4 && (cursor_u8(body) != entry->section->word_size || cursor_u8(body) != 0))
        return false;
    entry->code_alignment = cursor_uleb128(body);
    entry->data_alignment = cursor_sleb128(body);
    entry->return_column = version == 1 ? cursor_u8(body) : cursor_uleb128(body);

    *has_augmentation_data = augmentation[0] == 'z';
    const struct span data = cursor_take(body, *has_augmentation_data ? cursor_uleb128(body) : 0);
    if (!read_augmentation(span_of_string(augmentation + *has_augmentation_data), cursor_little_endian(data),
                           entry))
        return false;
    entry->initial_program = cursor_take(body, cursor_left(body));
    return !body->failed;
}

static bool read_function_entry(const struct cfi_section *section, struct cfi_record *record,
                                struct cfi_entry *entry)
{
    *entry = (struct cfi_entry){.section = section};
    bool has_augmentation_data;
    if (record->is_common || record->body.failed ||
        !read_common_entry(record->common_offset, entry, &has_augmentation_data))
        return false;
    struct cursor *body = &record->body;
    entry->start = cfi_read_address(section, body, entry->address_encoding);
    entry->end = entry->start + read_encoded_number(body, entry->address_encoding, section->word_size);
    if (has_augmentation_data)
        cursor_skip(body, cursor_uleb128(body));
    entry->program = cursor_take(body, cursor_left(body));
    return !body->failed && entry->start < entry->end;
}

static bool read_header(const struct cfi_section *header, uint64_t *section_address, struct span *table)
{
    struct cursor cursor = cursor_little_endian(header->bytes);
    const uint8_t version = cursor_u8(&cursor);
    const uint8_t address_encoding = cursor_u8(&cursor);
    const uint8_t count_encoding = cursor_u8(&cursor);
    const uint8_t table_encoding = cursor_u8(&cursor);
    *section_address = cfi_read_address(header, &cursor, address_encoding);
    if (version != 1 || cursor.failed)
        return false;
    const uint64_t count = read_encoded_number(&cursor, count_encoding, header->word_size);
    *table = cursor_take_array(&cursor, table_encoding == LINKER_TABLE_ENCODING ? count : 0,
                               LINKER_TABLE_ROW_SIZE);
    return true;
}

bool cfi_header_find_section(const struct cfi_section *header, uint64_t *address)
{
    struct span table;
    return read_header(header, address, &table);
}

static uint64_t linker_table_field(const struct cfi_index *index, size_t row, size_t column)
{
    struct cursor cursor = cursor_little_endian(index->linker_table);
    cursor_skip(&cursor, row * LINKER_TABLE_ROW_SIZE + column * 4);
    return index->linker_table_base + (uint64_t)cursor_signed(&cursor, 4);
}

/* lld sorts the offsets as unsigned numbers, which is wrong where code lies on both sides of the table. */
static bool linker_table_is_sorted(const struct cfi_index *index)
{
    const size_t rows = index->linker_table.size / LINKER_TABLE_ROW_SIZE;
    return rows && linker_table_field(index, 0, 0) <= linker_table_field(index, rows - 1, 0);
}

void cfi_index_init(struct cfi_index *index, const struct cfi_section *section,
                    const struct cfi_section *header)
{
    *index = (struct cfi_index){.section = *section, .linker_table_base = header ? header->address : 0};
    uint64_t address;
    if (header && read_header(header, &address, &index->linker_table) && linker_table_is_sorted(index))
        return;
    index->linker_table = (struct span){0};
    struct cfi_record record;
    for (uint64_t offset = 0; read_record(section, offset, &record); offset = record.next) {
        /* Linkers leave the entries of discarded functions at address zero. */
        struct cfi_entry entry;
        if (read_function_entry(section, &record, &entry) && entry.start)
            array_push(&index->rows, (struct cfi_index_row){entry.start, offset});
    }
    sort_by_key(index->rows.items, index->rows.count, sizeof *index->rows.items);
}

void cfi_index_deinit(struct cfi_index *index)
{
    array_deinit(&index->rows);
}

static size_t count_rows_up_to(const struct cfi_index *index, uint64_t address)
{
    if (!index->linker_table.size)
        return count_up_to_key(index->rows.items, index->rows.count, sizeof *index->rows.items, address);
    const uint8_t *rows = index->linker_table.data; /* searched likewise */
    size_t low = 0;
    for (size_t count = index->linker_table.size / LINKER_TABLE_ROW_SIZE, half; (half = count / 2);
         count -= half) {
        __builtin_prefetch(rows + (low + half / 2) * LINKER_TABLE_ROW_SIZE);
        __builtin_prefetch(rows + (low + half + half / 2) * LINKER_TABLE_ROW_SIZE);
        low += linker_table_field(index, low + half, 0) <= address ? half : 0;
    }
    return low + (linker_table_field(index, low, 0) <= address);
}

static uint64_t start_of_row(const struct cfi_index *index, size_t row)
{
    if (index->linker_table.size)
        return row < index->linker_table.size / LINKER_TABLE_ROW_SIZE ? linker_table_field(index, row, 0)
                                                                      : UINT64_MAX;
    return row < index->rows.count ? index->rows.items[row].start : UINT64_MAX;
}

bool cfi_index_find(const struct cfi_index *index, uint64_t address, struct cfi_entry *entry)
{
    /* The entry of an empty function shares its start with the next one's, in either order. */
    size_t row = count_rows_up_to(index, address);
    const uint64_t next_start = start_of_row(index, row);
    for (int tries = 0; row && tries < 4; tries++) {
        row--;
        const uint64_t offset = index->linker_table.size
                                    ? linker_table_field(index, row, 1) - index->section.address
                                    : index->rows.items[row].offset;
        struct cfi_record record;
        if (read_record(&index->section, offset, &record) &&
            read_function_entry(&index->section, &record, entry)) {
            entry->next_start = next_start;
            return entry->start <= address && address < entry->end;
        }
    }
    return false;
}
