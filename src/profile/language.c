#include "profile/language.h"

#include "unwind/tables/pclntab.h"

/* As the start or middle of a string: a program that looks for these texts, like this one, has them whole. */
static bool mentions(const struct elf_image *image, const char *section, const char *text)
{
    const struct span bytes = elf_section_bytes(image, elf_find_section(image, section));
    const size_t length = strlen(text);
    const uint8_t *found = bytes.size ? memmem(bytes.data, bytes.size - 1, text, length) : NULL;
    return found && found[length];
}

enum language language_of(struct binary *binary)
{
    static const struct {
        enum language language;
        const char *section, *text;
    } marks[] = {
        /* ocamlopt exports its runtime's symbols, so they outlast stripping. */
        {LANGUAGE_OCAML, ".dynstr", "caml_start_prog"},
        {LANGUAGE_OCAML, ".strtab", "caml_start_prog"},
        {LANGUAGE_RUST, ".comment", "rustc version"},
        /* Debian strips .comment; the paths in panic messages stay. */
        {LANGUAGE_RUST, ".rodata", "library/core/src/"},
    };
    const struct elf_image *image = binary->recorded.kind == BINARY_FILE ? binary_code(binary) : NULL;
    if (image && module_pclntab(module_of(binary)))
        return LANGUAGE_GO;
    for (size_t i = 0; image && i < COUNT_OF(marks); i++)
        if (mentions(image, marks[i].section, marks[i].text))
            return marks[i].language;
    return LANGUAGE_C;
}

enum language language_remembered(struct table *known, struct binary *binary)
{
    if (!table_get(known, binary->module.index))
        table_put(known, binary->module.index, (uint64_t)language_of(binary) + 1);
    return (enum language)(table_get(known, binary->module.index) - 1);
}
