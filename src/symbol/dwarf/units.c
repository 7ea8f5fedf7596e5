#include "symbol/dwarf/units.h"

#include "base/cursor.h"
#include "symbol/dwarf/attribute.h"

#include <dwarf.h>

enum {
    /* Each look at a unit's header brings in a cluster of pages around it. */
    UNITS_BETWEEN_PAGE_DROPS = 128,
    /* libdw reads a table of abbreviations anew for each unit, and all units can share the longest. */
    ABBREVIATIONS_PER_BYTE = 16,
    SPARE_ABBREVIATIONS = 1 << 20,
};

static bool has_dwarf(const struct elf_image *image)
{
    return image && image->type != ET_REL && elf_find_section(image, ".debug_info");
}

static uint64_t lowest_code_address(const struct elf_image *image)
{
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < image->section_count; i++) {
        if (image->sections[i].flags & SHF_EXECINSTR)
            lowest = MIN(lowest, image->sections[i].address);
    }
    return lowest;
}

static void warn_of_excess(const struct units *units)
{
    warnings_add(
        units->companions.warnings,
        "%s: its debug information repeats itself beyond reason, so inline frames and lines are missing",
        units->image->path);
}

static void read_address_table(struct units *units)
{
    Dwarf_Aranges *table;
    size_t count;
    if (dwarf_getaranges(units->view.dwarf, &table, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off offset;
        if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &offset) != 0 ||
            start < units->code_start)
            continue;
        range_index_add(&units->by_address, start, start + size, (uint32_t)units->offsets.count);
        array_push(&units->offsets, offset);
    }
}

/* clang writes no .debug_aranges, and a program may be made of both compilers' units. */
static void add_unlisted_units(struct units *units)
{
    struct table listed = {0};
    array_for_each (offset, &units->offsets)
        table_put(&listed, *offset, true);
    const struct address_context addresses = {.code_start = units->code_start,
                                              .ranges_left = &units->ranges_left};
    const uint64_t most_units =
        ((uint64_t)units->view.memory.size * ABBREVIATIONS_PER_BYTE + SPARE_ABBREVIATIONS) /
        MAX(units->view.most_abbreviations, 1);
    Dwarf_Die root;
    Dwarf_CU *unit = NULL;
    for (size_t seen = 1; dwarf_get_units(units->view.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;
         seen++) {
        if (seen > most_units || !units->ranges_left) {
            warn_of_excess(units);
            break;
        }
        if (root.addr && !table_get(&listed, dwarf_dieoffset(&root)) &&
            add_code_ranges(&units->by_address, &root, &addresses, (uint32_t)units->offsets.count))
            array_push(&units->offsets, dwarf_dieoffset(&root));
        if (seen % UNITS_BETWEEN_PAGE_DROPS == 0)
            dwarf_view_drop_pages(&units->view);
    }
    table_deinit(&listed);
}

struct units *units_create(struct binary *binary, struct warnings *warnings)
{
    const struct elf_image *image =
        has_dwarf(binary_code(binary)) ? binary_code(binary) : binary_debug_file(binary);
    if (!has_dwarf(image))
        return NULL;
    struct units *units = allocate(1, sizeof *units);
    units->image = image;
    units->code_start = lowest_code_address(image);
    units->sections = dwarf_sections_of(image, "");
    if (!units->sections.parts[SECTION_INFO].size || !dwarf_view_open(&units->view, &units->sections)) {
        warnings_add(warnings, "%s: its debug information is damaged, so it has no inline frames or lines",
                     image->path);
        free(units);
        return NULL;
    }
    units->companions = (struct companions){
        .binary = binary, .image = image, .sections = &units->sections, .warnings = warnings};
    if (companions_open_shared(&units->companions, &units->shared))
        dwarf_setalt(units->view.dwarf, units->shared.dwarf);
    units->ranges_left = units->view.memory.size;
    read_address_table(units);
    add_unlisted_units(units);
    range_index_sort(&units->by_address);
    return units;
}

void units_destroy(struct units *units)
{
    if (!units)
        return;
    array_for_each (unit, &units->opened) {
        scopes_deinit(&(*unit)->scopes);
        line_table_deinit(&(*unit)->lines);
        line_table_deinit(&(*unit)->files);
        table_deinit(&(*unit)->calls);
        dwarf_view_close(&(*unit)->split);
        free(*unit);
    }
    array_deinit(&units->opened);
    array_deinit(&units->offsets);
    range_index_deinit(&units->by_address);
    table_deinit(&units->by_handle);
    dwarf_view_close(&units->view);
    dwarf_view_close(&units->shared);
    free(units);
}

struct unit *units_holding(struct units *units, Dwarf_Die *die)
{
    struct unit *unit = table_get_pointer(&units->by_handle, (uintptr_t)die->cu);
    Dwarf_Die root;
    if (unit || !dwarf_diecu(die, &root, NULL, NULL))
        return unit;
    unit = allocate(1, sizeof *unit);
    unit->root = root;
    array_push(&units->opened, unit);
    table_put_pointer(&units->by_handle, (uintptr_t)die->cu, unit);
    return unit;
}

struct unit *units_at_address(struct units *units, uint64_t address, struct unit *previous)
{
    /* All units that had a copy of a function may claim the one that the linker kept: the first. */
    const Dwarf_Off after = previous ? dwarf_dieoffset(&previous->root) : 0;
    Dwarf_Off first = UINT64_MAX;
    for (const struct indexed_range *range = range_index_first(&units->by_address, address); range;
         range = range_index_next(&units->by_address, range, address))
        if (units->offsets.items[range->value] > after)
            first = MIN(first, units->offsets.items[range->value]);
    Dwarf_Die root;
    struct unit *unit = first != UINT64_MAX && dwarf_offdie(units->view.dwarf, first, &root)
                            ? units_holding(units, &root)
                            : NULL;
    return unit != previous ? unit : NULL; /* a damaged table may point into the middle of a unit */
}

const struct scopes *unit_scopes(struct units *units, struct unit *unit)
{
    if (unit->has_scopes)
        return &unit->scopes;
    unit->has_scopes = true;
    struct address_context addresses = {.code_start = units->code_start, .ranges_left = &units->ranges_left};
    Dwarf_Die root = unit->root, split_root;
    uint8_t type;
    if (dwarf_cu_info(root.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 && type == DW_UT_skeleton &&
        companions_open_split(&units->companions, &root, &unit->split, &split_root)) {
        dwarf_lowpc(&root, &addresses.split_base);
        root = split_root;
        units->ranges_left += unit->split.memory.size;
        table_put_pointer(&units->by_handle, (uintptr_t)root.cu, unit);
    }
    scopes_init(&unit->scopes, &root, &addresses);
    if (!units->ranges_left) { /* a part of the ranges would give false chains */
        scopes_deinit(&unit->scopes);
        warn_of_excess(units);
    }
    return &unit->scopes;
}

/* libdw would refuse an offset into .debug_line, a section that it was not given. */
static bool find_line_table(const struct units *units, Dwarf_Die *root, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unused;
    uint8_t size;
    if (!dwarf_attr(root, DW_AT_stmt_list, &attribute) || !dwarf_diecu(root, &unused, NULL, &size))
        return false;
    struct cursor value = cursor_over((struct span){attribute.valp, size}, units->image->swap);
    *offset = cursor_unsigned(&value, size);
    return !value.failed;
}

static void read_line_table(struct units *units, struct unit *unit, uint64_t code_start,
                            struct line_table *table)
{
    uint64_t offset;
    /* The tables of a dwz file's units are in that file. */
    if (dwarf_cu_getdwarf(unit->root.cu) != units->shared.dwarf &&
        find_line_table(units, &unit->root, &offset))
        line_table_init(table, units->image, offset, string_attribute(&unit->root, DW_AT_comp_dir),
                        code_start);
}

struct line_table *unit_lines(struct units *units, struct unit *unit)
{
    if (!unit->has_lines)
        read_line_table(units, unit, units->code_start, &unit->lines);
    unit->has_lines = true;
    return &unit->lines;
}

struct line_table *unit_files(struct units *units, struct unit *unit)
{
    if (!unit->has_files)
        read_line_table(units, unit, NO_CODE, &unit->files);
    unit->has_files = true;
    return &unit->files;
}
