#include "record/capture/elf_headers.h"

#include "base/cursor.h"

#include <elf.h>
#include <unistd.h>

enum {
    READ_LIMIT = 4096, /* for program headers, and for each segment of notes */
};

static struct span read_at(int descriptor, uint64_t offset, uint64_t size, uint8_t bytes[READ_LIMIT])
{
    const ssize_t got = pread(descriptor, bytes, (size_t)MIN(size, READ_LIMIT), (off_t)offset);
    return (struct span){bytes, (size_t)MAX(got, 0)};
}

static struct build_id read_segment_id(int descriptor, uint64_t start, struct span header, size_t word)
{
    struct cursor cursor = cursor_over(header, false);
    if (cursor_u32(&cursor) != PT_NOTE)
        return (struct build_id){0};
    cursor_seek(&cursor, word);
    const uint64_t offset = cursor_unsigned(&cursor, word);
    cursor_skip(&cursor, 2 * word);
    const uint64_t size = cursor_unsigned(&cursor, word);
    cursor_seek(&cursor, header.size - word);
    const uint64_t alignment = cursor_unsigned(&cursor, word);
    uint8_t notes[READ_LIMIT];
    return build_id_from_notes(read_at(descriptor, start + offset, size, notes), alignment, false);
}

struct elf_headers elf_headers_read(int descriptor, uint64_t start)
{
    uint8_t bytes[READ_LIMIT];
    struct cursor cursor = cursor_over(read_at(descriptor, start, sizeof(Elf64_Ehdr), bytes), false);
    if (!span_equals(cursor_take(&cursor, SELFMAG), span_of_string(ELFMAG)))
        return (struct elf_headers){0};
    const size_t word = cursor_u8(&cursor) == ELFCLASS64 ? 8 : 4;
    cursor_seek(&cursor, offsetof(Elf32_Ehdr, e_entry) + word);
    const uint64_t segments_offset = cursor_unsigned(&cursor, word);
    const uint64_t sections_offset = cursor_unsigned(&cursor, word);
    cursor_skip(&cursor, sizeof(Elf32_Word) + sizeof(Elf32_Half)); /* e_flags, e_ehsize */
    const uint64_t segment_size = cursor_u16(&cursor), segment_count = cursor_u16(&cursor);
    const uint64_t section_size = cursor_u16(&cursor), section_count = cursor_u16(&cursor);

    struct elf_headers headers = {.size = sections_offset + section_size * section_count};
    const struct span segments =
        read_at(descriptor, start + segments_offset, segment_size * segment_count, bytes);
    for (uint64_t i = 0; i < segment_count && i * segment_size < segments.size && !headers.build_id.size;
         i++) {
        const struct span header = span_slice(segments, i * segment_size, segment_size);
        headers.build_id = read_segment_id(descriptor, start, header, word);
    }
    return headers;
}
