/* Prints what the ELF reader finds, for test_elf.py:  elf_tool FILE WHAT [no-expander] */
#include "elf/symbols.h"
#include "locate/elf_file.h"

#include <inttypes.h>
#include <stdio.h>

static void print_functions(const struct elf_image *image, uint32_t type)
{
    const struct elf_symbols symbols = elf_symbols_of(image, type);
    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (elf_symbol_is_function(&symbol))
            printf("%" PRIx64 " %" PRIu64 " %s\n", symbol.value, symbol.size,
                   elf_symbol_name(&symbols, symbol.name));
    }
}

static void print_headers(const struct elf_image *image)
{
    for (size_t i = 1; i < image->section_count; i++) {
        const struct elf_section *section = &image->sections[i];
        printf("%s %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %u %u %" PRIu64 "\n", section->name,
               section->address, section->offset, section->size, section->entry_size, section->link,
               section->info, section->alignment);
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct elf_segment *segment = &image->segments[i];
        printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %u %" PRIx64 "\n", segment->offset,
               segment->address, segment->file_size, segment->memory_size, segment->flags,
               segment->alignment);
    }
    if (image->is_cut_short)
        puts("cut short");
}

static void print(const struct elf_image *image, const char *what)
{
    const struct elf_section *section = elf_find_section(image, what);
    const struct span bytes = elf_section_bytes(image, section);
    if (bytes.size)
        fwrite(bytes.data, 1, bytes.size, stdout);
    else if (what[0] == '.')
        fputs(section ? "" : "absent", stdout);
    else if (strcmp(what, "headers") == 0)
        print_headers(image);
    else
        print_functions(image, strcmp(what, "symtab") == 0 ? SHT_SYMTAB : SHT_DYNSYM);
}

int main(int argc, char **argv)
{
    struct error error = {"usage: elf_tool FILE headers|symtab|dynsym|.SECTION [no-expander]"};
    struct elf_image *image = argc >= 3 ? elf_image_open(NULL, argv[1], &error) : NULL;
    if (!image) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    struct elf_image *bare = argc > 3 ? elf_image_create(argv[1], image->file, NULL, &error) : NULL;
    print(bare ? bare : image, argv[2]);
    elf_image_destroy(bare);
    elf_image_close(image);
    return 0;
}
