/* The three kinds of ELF header, of either class and byte order, each from its own bytes. */
#pragma once

#include "base/span.h"

struct elf_header {
    bool is_64_bit;
    bool swap;              /* its byte order is not the host's */
    uint16_t type, machine; /* ET_*, EM_* */
    uint64_t entry;
    uint64_t segments_offset, sections_offset; /* zero where there is no such table */
    /* As stored: values too large for them are in the first section's header. */
    uint16_t segment_count, section_count, names_index;
};

struct elf_segment {
    uint32_t type, flags; /* PT_*, PF_* */
    uint64_t offset, address, file_size, memory_size, alignment;
};

struct elf_section {
    const char *name;
    uint32_t type, link, info; /* SHT_* */
    uint64_t flags, address, offset, size, entry_size, alignment;
};

/* False if no ELF file starts with these bytes. */
bool elf_header_decode(struct span start, struct elf_header *header);

/* Of a table with `count` entries. */
uint64_t elf_segment_table_size(const struct elf_header *header, uint32_t count);
uint64_t elf_section_table_size(const struct elf_header *header, uint32_t count);

/* Both are false past the last whole entry of `table`. `names` holds the names of the sections. */
bool elf_segment_decode(const struct elf_header *header, struct span table, uint32_t index,
                        struct elf_segment *segment);
bool elf_section_decode(const struct elf_header *header, struct span table, uint32_t index, struct span names,
                        struct elf_section *section);
