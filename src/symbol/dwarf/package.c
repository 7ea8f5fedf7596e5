#include "symbol/dwarf/package.h"

#include "base/cursor.h"

static const char index_name[] = ".debug_cu_index";

bool is_dwarf_package(const struct elf_image *image)
{
    return elf_find_section(image, index_name) != NULL;
}

static uint64_t item_at(struct span items, uint64_t index, size_t size, bool swap)
{
    struct cursor cursor = cursor_over(span_slice(items, index * size, size), swap);
    return cursor_unsigned(&cursor, size);
}

/* Rows count from one. */
static uint32_t find_row(struct span ids, struct span rows, uint32_t slot_count, uint64_t id, bool swap)
{
    const uint32_t mask = slot_count - 1, step = ((uint32_t)(id >> 32) & mask) | 1;
    for (uint32_t tries = 0, slot = (uint32_t)id & mask; tries < slot_count;
         tries++, slot = (slot + step) & mask) {
        const uint32_t row = (uint32_t)item_at(rows, slot, 4, swap);
        if (!row || item_at(ids, slot, 8, swap) == id)
            return row;
    }
    return 0;
}

/* SECTION_COUNT for those that are not needed. */
static enum dwarf_section section_of_column(uint64_t kind, bool is_dwarf_5)
{
    switch (kind) {
    case 1:
        return SECTION_INFO;
    case 3:
        return SECTION_ABBREV;
    case 6:
        return SECTION_STR_OFFSETS;
    case 8:
        return is_dwarf_5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
        return SECTION_COUNT;
    }
}

bool package_select_unit(const struct elf_image *image, uint64_t id, struct dwarf_sections *sections)
{
    const bool swap = image->swap;
    struct cursor index = cursor_over(elf_section_bytes(image, elf_find_section(image, index_name)), swap);
    const bool is_dwarf_5 = cursor_u16(&index) == 5;
    cursor_skip(&index, 2);
    const uint32_t columns = cursor_u32(&index), units = cursor_u32(&index), slots = cursor_u32(&index);
    const struct span ids = cursor_take_array(&index, slots, 8), rows = cursor_take_array(&index, slots, 4);
    const struct span kinds = cursor_take_array(&index, columns, 4);
    const struct span offsets = cursor_take_array(&index, (uint64_t)units * columns, 4);
    const struct span sizes = cursor_take_array(&index, (uint64_t)units * columns, 4);
    const uint32_t row = index.failed ? 0 : find_row(ids, rows, slots, id, swap);
    if (!row || row > units)
        return false;
    for (uint32_t column = 0; column < columns; column++) {
        const enum dwarf_section section = section_of_column(item_at(kinds, column, 4, swap), is_dwarf_5);
        const uint64_t cell = (uint64_t)(row - 1) * columns + column;
        if (section != SECTION_COUNT)
            sections->parts[section] = dwarf_part_slice(
                sections->parts[section], item_at(offsets, cell, 4, swap), item_at(sizes, cell, 4, swap));
    }
    return true;
}
