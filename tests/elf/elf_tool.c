/* Prints what the ELF reader finds, for test_elf.py:  elf_tool FILE symtab|dynsym|.SECTION */
#include "elf/symbols.h"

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

int main(int argc, char **argv)
{
    struct error error = {"usage: elf_tool FILE symtab|dynsym|.SECTION"};
    struct elf_image *image = argc == 3 ? elf_image_open(NULL, argv[1], &error) : NULL;
    if (!image) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const struct span section = elf_section_bytes(image, elf_find_section(image, argv[2]));
    if (section.size)
        fwrite(section.data, 1, section.size, stdout);
    else if (argv[2][0] != '.')
        print_functions(image, strcmp(argv[2], "symtab") == 0 ? SHT_SYMTAB : SHT_DYNSYM);
    elf_image_close(image);
    return 0;
}
