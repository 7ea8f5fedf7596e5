#include "elf/symbols.h"

static struct span dynamic_bytes(const struct elf_image *image, uint64_t tag)
{
    uint64_t address;
    return elf_dynamic_value(image, tag, &address) ? elf_bytes_at(image, address) : (struct span){0};
}

/* The table ends where the chain of the last bucket does. */
static uint64_t count_by_gnu_hash(const struct elf_image *image)
{
    struct cursor cursor = cursor_over(dynamic_bytes(image, DT_GNU_HASH), image->swap);
    const uint32_t bucket_count = cursor_u32(&cursor);
    const uint32_t first_hashed = cursor_u32(&cursor);
    const uint32_t bloom_words = cursor_u32(&cursor);
    cursor_skip(&cursor, 4);
    cursor_take_array(&cursor, bloom_words, image->is_64_bit ? 8 : 4);
    uint64_t last = 0;
    for (uint32_t i = 0; i < bucket_count && !cursor.failed; i++) {
        const uint32_t first = cursor_u32(&cursor);
        last = MAX(last, first);
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_take_array(&cursor, last - first_hashed, 4);
    while (!(cursor_u32(&cursor) & 1) && !cursor.failed)
        last++;
    return cursor.failed ? 0 : last + 1;
}

static uint64_t count_dynamic_symbols(const struct elf_image *image)
{
    struct cursor cursor = cursor_over(dynamic_bytes(image, DT_HASH), image->swap);
    cursor_skip(&cursor, 4);
    const uint32_t count = cursor_u32(&cursor);
    return count ? count : count_by_gnu_hash(image);
}

struct elf_symbols elf_symbols_of(const struct elf_image *image, uint32_t type)
{
    struct elf_symbols symbols = {.image = image};
    if (!image)
        return symbols;
    const size_t entry_size = image->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    for (size_t i = 0; i < image->section_count && !symbols.entries.size; i++) {
        const struct elf_section *section = &image->sections[i];
        if (section->type == type && section->link < image->section_count) {
            symbols.entries = elf_section_bytes(image, section);
            symbols.names = elf_section_bytes(image, &image->sections[section->link]);
        }
    }
    if (!symbols.entries.size && type == SHT_DYNSYM && elf_has_code(image)) {
        symbols.entries =
            span_slice(dynamic_bytes(image, DT_SYMTAB), 0, count_dynamic_symbols(image) * entry_size);
        symbols.names = dynamic_bytes(image, DT_STRTAB);
    }
    symbols.count = symbols.entries.size / entry_size;
    return symbols;
}

const char *elf_symbol_name(const struct elf_symbols *symbols, uint32_t name)
{
    struct cursor cursor = cursor_over(span_from(symbols->names, name), false);
    return cursor_string(&cursor);
}
