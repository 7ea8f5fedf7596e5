#include "symbol/dwarf/line_table.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/sorted.h"

#include <dwarf.h>

struct line_file {
    const char *name;
    uint64_t folder;
    struct span md5;
    const char *path; /* made when first asked for */
};

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct header {
    const struct elf_image *image;
    uint16_t version;
    size_t offset_size;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct span operand_counts;
};

static const char *string_in(const struct elf_image *image, const char *section, uint64_t offset)
{
    struct cursor strings = cursor_over(elf_section_bytes(image, elf_find_section(image, section)), false);
    cursor_seek(&strings, offset);
    return cursor_string(&strings);
}

/* Sets one of the outputs, or neither. */
static void read_form(const struct header *header, struct cursor *cursor, uint64_t form, const char **string,
                      uint64_t *number)
{
    switch (form) {
    case DW_FORM_string:
        *string = cursor_string(cursor);
        break;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        *string = string_in(header->image, form == DW_FORM_strp ? ".debug_str" : ".debug_line_str",
                            cursor_unsigned(cursor, header->offset_size));
        break;
    case DW_FORM_udata:
        *number = cursor_uleb128(cursor);
        break;
    case DW_FORM_data1:
        *number = cursor_u8(cursor);
        break;
    case DW_FORM_data2:
        *number = cursor_u16(cursor);
        break;
    case DW_FORM_data4:
    case DW_FORM_data8:
        *number = cursor_unsigned(cursor, form == DW_FORM_data4 ? 4 : 8);
        break;
    case DW_FORM_data16:
        cursor_skip(cursor, 16);
        break;
    case DW_FORM_block:
        cursor_skip(cursor, cursor_uleb128(cursor));
        break;
    default:
        cursor_fail(cursor);
    }
}

/* DWARF 5 describes the fields of its lists of folders and of files before each. */
static void read_described_list(struct line_table *table, const struct header *header, struct cursor *cursor,
                                bool of_files)
{
    const uint8_t field_count = cursor_u8(cursor);
    const struct cursor description = *cursor;
    for (unsigned i = 0; i < 2U * field_count; i++)
        cursor_uleb128(cursor);
    for (uint64_t left = cursor_uleb128(cursor); left && field_count && !cursor->failed; left--) {
        struct cursor fields = description;
        struct line_file entry = {.name = ""}, ignored;
        for (unsigned i = 0; i < field_count; i++) {
            const uint64_t content = cursor_uleb128(&fields), form = cursor_uleb128(&fields);
            if (content == DW_LNCT_MD5 && form == DW_FORM_data16) {
                entry.md5 = cursor_take(cursor, 16);
                continue;
            }
            read_form(header, cursor, form, content == DW_LNCT_path ? &entry.name : &ignored.name,
                      content == DW_LNCT_directory_index ? &entry.folder : &ignored.folder);
        }
        if (of_files)
            array_push(&table->files, entry);
        else
            array_push(&table->folders, entry.name);
    }
}

/* Before DWARF 5, both lists count from one. */
static void read_plain_lists(struct line_table *table, struct cursor *cursor)
{
    array_push(&table->folders, table->compilation_folder);
    for (const char *folder; *(folder = cursor_string(cursor));)
        array_push(&table->folders, folder);
    array_push(&table->files, (struct line_file){.name = ""});
    for (const char *name; *(name = cursor_string(cursor));) {
        array_push(&table->files, (struct line_file){.name = name, .folder = cursor_uleb128(cursor)});
        cursor_uleb128(cursor); /* time */
        cursor_uleb128(cursor); /* size */
    }
}

/* Leaves `cursor` over the program. */
static bool read_header(struct line_table *table, struct cursor *cursor, struct header *header)
{
    uint64_t size = cursor_u32(cursor);
    header->offset_size = size == UINT32_MAX ? 8 : 4;
    if (size == UINT32_MAX)
        size = cursor_u64(cursor);
    *cursor = cursor_over(cursor_take(cursor, size), cursor->swap);
    header->version = cursor_u16(cursor);
    if (header->version < 2 || header->version > 5)
        return false;
    cursor_skip(cursor, header->version == 5 ? 2 : 0); /* the sizes of an address and of a segment */

    struct cursor fields =
        cursor_over(cursor_take(cursor, cursor_unsigned(cursor, header->offset_size)), cursor->swap);
    header->instruction_size = cursor_u8(&fields);
    cursor_skip(&fields, header->version >= 4 ? 2 : 1); /* operations per instruction, default_is_stmt */
    header->line_base = (int8_t)cursor_u8(&fields);
    header->line_range = cursor_u8(&fields);
    header->opcode_base = cursor_u8(&fields);
    header->operand_counts = cursor_take(&fields, header->opcode_base - 1U);
    if (fields.failed || !header->line_range)
        return false;
    if (header->version < 5) {
        read_plain_lists(table, &fields);
    } else {
        read_described_list(table, header, &fields, false);
        read_described_list(table, header, &fields, true);
    }
    return true;
}

struct line_state {
    struct line_table *table;
    const struct header *header;
    uint64_t code_start;
    struct line_row row, opening;
    size_t first_row; /* of the current sequence */
};

static const struct line_row initial_row = {.file = 1, .line = 1};

/* Of several rows for one address, the last counts. */
static void add_row(struct line_state *state)
{
    struct line_table *table = state->table;
    if (table->rows.count == state->first_row)
        state->opening = state->row;
    else if (table->rows.items[table->rows.count - 1].address == state->row.address)
        table->rows.count--;
    array_push(&table->rows, state->row);
}

static void end_sequence(struct line_state *state)
{
    struct line_table *table = state->table;
    const uint64_t start =
        table->rows.count > state->first_row ? table->rows.items[state->first_row].address : UINT64_MAX;
    if (start >= state->code_start && start < state->row.address && table->rows.count <= UINT32_MAX) {
        range_index_add(&table->sequences, start, state->row.address,
                        (uint32_t)table->sequence_starts.count - 1);
        array_push(&table->sequence_starts, (uint32_t)table->rows.count);
        array_push(&table->openings, state->opening);
        state->first_row = table->rows.count;
    }
    table->rows.count = state->first_row;
    state->row = initial_row;
}

static void run_extended(struct line_state *state, struct cursor *program)
{
    struct cursor operation = cursor_over(cursor_take(program, cursor_uleb128(program)), program->swap);
    const uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(state);
    else if (opcode == DW_LNE_set_address)
        state->row.address = cursor_unsigned(&operation, cursor_left(&operation));
}

static uint64_t special_advance(const struct header *header, uint8_t opcode)
{
    return (uint64_t)(opcode - header->opcode_base) / header->line_range * header->instruction_size;
}

static void run_standard(struct line_state *state, struct cursor *program, uint8_t opcode)
{
    const struct header *header = state->header;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(state);
        break;
    case DW_LNS_advance_pc:
        state->row.address += cursor_uleb128(program) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->row.line += (uint32_t)cursor_sleb128(program);
        break;
    case DW_LNS_set_file:
        state->row.file = (uint32_t)cursor_uleb128(program);
        break;
    case DW_LNS_const_add_pc:
        state->row.address += special_advance(header, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        state->row.address += cursor_u16(program);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts.data[opcode - 1]; i++)
            cursor_uleb128(program);
    }
}

static void run_program(struct line_state *state, struct cursor *program)
{
    const struct header *header = state->header;
    while (cursor_left(program)) {
        const uint8_t opcode = cursor_u8(program);
        if (opcode >= header->opcode_base) {
            state->row.address += special_advance(header, opcode);
            state->row.line +=
                (uint32_t)(header->line_base + (opcode - header->opcode_base) % header->line_range);
            add_row(state);
        } else if (opcode) {
            run_standard(state, program, opcode);
        } else {
            run_extended(state, program);
        }
    }
}

void line_table_init(struct line_table *table, const struct elf_image *image, uint64_t offset,
                     const char *compilation_folder, uint64_t code_start)
{
    *table = (struct line_table){.compilation_folder = compilation_folder ? compilation_folder : ""};
    const struct span section = elf_section_bytes(image, elf_find_section(image, ".debug_line"));
    struct cursor cursor = cursor_over(span_from(section, offset), image->swap);
    struct header header = {.image = image};
    if (!read_header(table, &cursor, &header) || code_start == NO_CODE)
        return;
    array_push(&table->sequence_starts, 0);
    struct line_state state = {
        .table = table, .header = &header, .code_start = code_start, .row = initial_row};
    run_program(&state, &cursor);
    range_index_sort(&table->sequences);
}

void line_table_deinit(struct line_table *table)
{
    array_deinit(&table->folders);
    array_deinit(&table->files);
    array_deinit(&table->rows);
    array_deinit(&table->sequence_starts);
    array_deinit(&table->openings);
    range_index_deinit(&table->sequences);
}

/* A function's sequence opens at the line of its name, or a little below. */
static uint64_t distance_from(const struct line_table *table, const struct indexed_range *sequence,
                              const struct definition *function)
{
    const struct line_row *opening = &table->openings.items[sequence->value];
    const bool is_same_file =
        function->file && opening->file < table->files.count &&
        strcmp(path_name(table->files.items[opening->file].name), path_name(function->file)) == 0;
    return (uint64_t)!is_same_file << 32 | (uint32_t)(opening->line - function->line);
}

bool line_table_find(const struct line_table *table, uint64_t address, const struct definition *function,
                     uint32_t *file, uint32_t *line)
{
    const struct indexed_range *sequence = range_index_first(&table->sequences, address);
    for (const struct indexed_range *other = sequence; function && other;
         other = range_index_next(&table->sequences, other, address)) {
        if (distance_from(table, other, function) < distance_from(table, sequence, function))
            sequence = other;
    }
    if (!sequence)
        return false;
    const uint32_t *bounds = &table->sequence_starts.items[sequence->value];
    const struct line_row *rows = &table->rows.items[bounds[0]];
    const size_t count = count_up_to_key(rows, bounds[1] - bounds[0], sizeof *rows, address);
    if (!count)
        return false;
    *file = rows[count - 1].file;
    *line = rows[count - 1].line;
    return true;
}

/* An absolute `part` starts the path anew. */
static void append_path_part(struct buffer *path, const char *part)
{
    if (part[0] == '/')
        path->size = 0;
    if (path->size && *part && path->data[path->size - 1] != '/')
        buffer_append_char(path, '/');
    buffer_append_string(path, part);
}

const char *line_table_path(struct line_table *table, uint64_t file, struct interner *strings)
{
    if (file >= table->files.count || !*table->files.items[file].name)
        return NULL;
    struct line_file *entry = &table->files.items[file];
    if (entry->path)
        return entry->path;
    struct buffer path = {0};
    if (entry->folder) /* the first folder is that of the compilation */
        append_path_part(&path, table->compilation_folder);
    if (entry->folder < table->folders.count)
        append_path_part(&path, table->folders.items[entry->folder]);
    append_path_part(&path, entry->name);
    entry->path = intern_string(strings, buffer_string(&path));
    buffer_deinit(&path);
    return entry->path;
}

struct span line_table_md5(struct line_table *table, const char *path, struct interner *strings)
{
    static const uint8_t unknown[16];
    for (size_t i = 0; i < table->files.count; i++) {
        const struct span md5 = table->files.items[i].md5;
        if (md5.size && !span_equals(md5, (struct span){unknown, sizeof unknown}) &&
            line_table_path(table, i, strings) == path)
            return md5;
    }
    return (struct span){0};
}
