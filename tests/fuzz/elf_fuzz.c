/* The input is an ELF file. It is read with an expander and without. */
#include "fuzz/fuzz.h"

#include "elf/container.h"
#include "elf/symbols.h"
#include "locate/elf_file.h"

#include <stdlib.h>

static void check_inside(const struct elf_image *image, struct span part)
{
    if (part.size &&
        span_slice(image->file, (uintptr_t)part.data - (uintptr_t)image->file.data, part.size).size == 0)
        abort();
}

static void read_symbols(const struct elf_image *image, uint32_t type)
{
    const struct elf_symbols symbols = elf_symbols_of(image, type);
    for (size_t i = 0; i < symbols.count; i++)
        if (strlen(elf_symbol_name(&symbols, elf_symbol_at(&symbols, i).name)) > symbols.names.size)
            abort();
}

static void read_image(const struct elf_image *image, bool can_expand)
{
    for (size_t i = 0; i < image->section_count; i++) {
        const struct elf_section *section = &image->sections[i];
        const struct span bytes = elf_section_bytes(image, section);
        if (bytes.size &&
            (bytes.size != elf_section_size(image, section) || !elf_find_section(image, section->name)))
            abort();
        if (!can_expand)
            check_inside(image, bytes);
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        uint64_t address, offset;
        if (elf_offset_to_address(image, image->segments[i].offset, &address) &&
            !elf_address_to_offset(image, address, &offset))
            abort();
        check_inside(image, elf_bytes_at(image, image->segments[i].address));
    }
    read_symbols(image, SHT_SYMTAB);
    read_symbols(image, SHT_DYNSYM);
    read_symbols(elf_mini_debug_info(image), SHT_SYMTAB);
    if (!can_expand && elf_mini_debug_info(image))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t start;
    struct elf_header member;
    if (elf_find_member((struct span){data, size}, size / 2, size, &start) &&
        !elf_header_decode(span_from((struct span){data, size}, start), &member))
        abort();
    struct error error;
    struct elf_image *bare = elf_image_create("input", (struct span){data, size}, NULL, &error);
    if (!bare)
        return 0;
    read_image(bare, false);
    struct elf_image *full = elf_image_from_bytes("input", bare->file, &error);
    read_image(full, true);
    elf_image_close(full);
    elf_image_destroy(bare);
    return 0;
}
