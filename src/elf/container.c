#include "elf/container.h"

#include "base/compiler.h"
#include "elf/headers.h"

#include <elf.h>

enum {
    SMALLEST_PAGE_SIZE = 4096,
    MAX_SEGMENTS = 256, /* bounds the search, however many headers a file holds */
};

bool elf_has_code_at(struct span bytes, uint64_t offset, uint64_t size)
{
    struct elf_header header;
    if (!elf_header_decode(bytes, &header))
        return false;
    const struct span table = span_from(bytes, header.segments_offset);
    struct elf_segment segment;
    for (uint32_t i = 0;
         i < MIN(header.segment_count, MAX_SEGMENTS) && elf_segment_decode(&header, table, i, &segment); i++)
        if (segment.type == PT_LOAD && segment.flags & PF_X &&
            (segment.offset - offset < size || offset - segment.offset < segment.file_size))
            return true;
    return false;
}

/* The container's format does not matter: a member that can be mapped is stored whole, and begins a page. */
bool elf_find_member(struct span container, uint64_t offset, uint64_t size, uint64_t *start)
{
    if (elf_has_code_at(container, offset, size)) {
        *start = 0;
        return true;
    }
    for (*start = offset - offset % SMALLEST_PAGE_SIZE; *start && offset < container.size;
         *start -= SMALLEST_PAGE_SIZE)
        if (elf_has_code_at(span_from(container, *start), offset - *start, size))
            return true;
    return false;
}
