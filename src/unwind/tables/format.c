#include "unwind/tables/format.h"

struct span find_loaded_table(const struct elf_image *image, uint32_t segment_type, const char *section_name,
                              uint64_t *address)
{
    const struct elf_segment *segment = image ? elf_find_segment(image, segment_type) : NULL;
    if (segment && segment->file_size) {
        *address = segment->address;
        return span_slice(image->file, segment->offset, segment->file_size);
    }
    const struct elf_section *section = image ? elf_find_section(image, section_name) : NULL;
    *address = section ? section->address : 0;
    return section ? elf_section_bytes(image, section) : (struct span){0};
}
