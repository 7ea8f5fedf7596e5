/* An ELF symbol table, read in place. Going through its entries touches no name. */
#pragma once

#include "base/cursor.h"
#include "elf/image.h"

#include <elf.h>

struct elf_symbols {
    const struct elf_image *image;
    struct span entries, names;
    size_t count;
};

struct elf_symbol {
    uint64_t value; /* with the Thumb bit, where it has one */
    uint64_t size;
    uint32_t name;         /* for elf_symbol_name() */
    uint16_t section;      /* SHN_UNDEF if it is defined elsewhere */
    uint8_t type, binding; /* STT_*, STB_* */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM; the latter is also found without a section table. Empty if there is no
 * such table, or if `image` is null. */
struct elf_symbols elf_symbols_of(const struct elf_image *image, uint32_t type);

/* Zeroed past the table's end. */
static inline struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t index)
{
    const bool is_64_bit = symbols->image->is_64_bit;
    const size_t size = is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    struct cursor cursor =
        cursor_over(span_slice(symbols->entries, (uint64_t)index * size, size), symbols->image->swap);
    struct elf_symbol symbol = {.name = cursor_u32(&cursor)};
    if (!is_64_bit) {
        symbol.value = cursor_u32(&cursor);
        symbol.size = cursor_u32(&cursor);
    }
    const uint8_t info = cursor_u8(&cursor);
    symbol.type = ELF32_ST_TYPE(info);
    symbol.binding = ELF32_ST_BIND(info);
    cursor_skip(&cursor, 1);
    symbol.section = cursor_u16(&cursor);
    if (is_64_bit) {
        symbol.value = cursor_u64(&cursor);
        symbol.size = cursor_u64(&cursor);
    }
    return symbol;
}

static inline bool elf_symbol_is_function(const struct elf_symbol *symbol)
{
    return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) && symbol->section != SHN_UNDEF;
}

/* Where its code begins: its value without the Thumb bit. */
static inline uint64_t elf_symbol_start(const struct elf_symbols *symbols, const struct elf_symbol *symbol)
{
    const uint64_t thumb_bit = symbols->image->machine == EM_ARM;
    return symbol->value & ~thumb_bit;
}

/* "" if it is damaged. */
const char *elf_symbol_name(const struct elf_symbols *symbols, uint32_t name);
