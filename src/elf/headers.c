#include "elf/headers.h"

#include "base/cursor.h"

#include <elf.h>

static uint64_t take_word(const struct elf_header *header, struct cursor *cursor)
{
    return header->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

bool elf_header_decode(struct span start, struct elf_header *header)
{
    struct cursor cursor = cursor_over(start, false);
    const struct span magic = cursor_take(&cursor, SELFMAG);
    const uint8_t class = cursor_u8(&cursor);
    const uint8_t order = cursor_u8(&cursor);
    const uint8_t version = cursor_u8(&cursor);
    if (!span_equals(magic, span_of_string(ELFMAG)) || (class != ELFCLASS32 && class != ELFCLASS64) ||
        (order != ELFDATA2LSB && order != ELFDATA2MSB) || version != EV_CURRENT)
        return false;
    header->is_64_bit = class == ELFCLASS64;
    header->swap = cursor.swap = (order == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
    cursor_seek(&cursor, EI_NIDENT);
    header->type = cursor_u16(&cursor);
    header->machine = cursor_u16(&cursor);
    cursor_skip(&cursor, sizeof(Elf32_Word)); /* e_version */
    header->entry = take_word(header, &cursor);
    header->segments_offset = take_word(header, &cursor);
    header->sections_offset = take_word(header, &cursor);
    cursor_skip(&cursor, sizeof(Elf32_Word) + 2 * sizeof(Elf32_Half)); /* e_flags, e_ehsize, e_phentsize */
    header->segment_count = cursor_u16(&cursor);
    cursor_skip(&cursor, sizeof(Elf32_Half)); /* e_shentsize: the class settles the size of an entry */
    header->section_count = cursor_u16(&cursor);
    header->names_index = cursor_u16(&cursor);
    return !cursor.failed;
}

uint64_t elf_segment_table_size(const struct elf_header *header, uint32_t count)
{
    return (uint64_t)count * (header->is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
}

uint64_t elf_section_table_size(const struct elf_header *header, uint32_t count)
{
    return (uint64_t)count * (header->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
}

bool elf_segment_decode(const struct elf_header *header, struct span table, uint32_t index,
                        struct elf_segment *segment)
{
    struct cursor cursor = cursor_over(span_from(table, elf_segment_table_size(header, index)), header->swap);
    segment->type = cursor_u32(&cursor);
    if (header->is_64_bit)
        segment->flags = cursor_u32(&cursor);
    segment->offset = take_word(header, &cursor);
    segment->address = take_word(header, &cursor);
    take_word(header, &cursor); /* p_paddr */
    segment->file_size = take_word(header, &cursor);
    segment->memory_size = take_word(header, &cursor);
    if (!header->is_64_bit)
        segment->flags = cursor_u32(&cursor);
    segment->alignment = take_word(header, &cursor);
    return !cursor.failed;
}

bool elf_section_decode(const struct elf_header *header, struct span table, uint32_t index, struct span names,
                        struct elf_section *section)
{
    struct cursor cursor = cursor_over(span_from(table, elf_section_table_size(header, index)), header->swap);
    struct cursor name = cursor_over(span_from(names, cursor_u32(&cursor)), false);
    section->name = cursor_string(&name);
    section->type = cursor_u32(&cursor);
    section->flags = take_word(header, &cursor);
    section->address = take_word(header, &cursor);
    section->offset = take_word(header, &cursor);
    section->size = take_word(header, &cursor);
    section->link = cursor_u32(&cursor);
    section->info = cursor_u32(&cursor);
    section->alignment = take_word(header, &cursor);
    section->entry_size = take_word(header, &cursor);
    return !cursor.failed;
}
