/* Hands libdw chosen sections, as a small ELF file made up in memory.
 *
 * Given a real file, libdw inflates every section whether needed or not, fails on zstd and on DWARF packages
 * (in elfutils 0.188), and opens whatever path the file names, outside the sysroot or a FIFO alike. */
#pragma once

#include "elf/image.h"

#include <elfutils/libdw.h>

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_LINE_STR,
    SECTION_STR_OFFSETS,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_ARANGES,
    SECTION_COUNT,
};

/* Some or all of a section. */
struct dwarf_part {
    const struct elf_image *image;
    const struct elf_section *section; /* may be null, if `size` is zero */
    uint64_t start, size;              /* once it is inflated */
};

struct dwarf_sections {
    struct dwarf_part parts[SECTION_COUNT];
};

/* A zeroed view is closed. */
struct dwarf_view {
    Dwarf *dwarf;
    Elf *elf;
    struct span memory;
    struct span mapped_info;     /* empty if that section was copied */
    uint64_t most_abbreviations; /* in one table */
};

/* `suffix` is "" or ".dwo". */
struct dwarf_sections dwarf_sections_of(const struct elf_image *image, const char *suffix);
struct dwarf_part dwarf_part_of(const struct elf_image *image, const struct elf_section *section);
/* As much of that range as lies within `part`. */
struct dwarf_part dwarf_part_slice(struct dwarf_part part, uint64_t offset, uint64_t size);

/* Large parts are mapped from their files, or inflated straight into the view. */
bool dwarf_view_open(struct dwarf_view *view, const struct dwarf_sections *sections);
void dwarf_view_close(struct dwarf_view *view);

/* Gives back the pages of .debug_info that were read. They return when they are touched. */
void dwarf_view_drop_pages(const struct dwarf_view *view);
