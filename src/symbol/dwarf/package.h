/* The index of a DWARF package (.dwp), in the GNU form and that of DWARF 5. */
#pragma once

#include "symbol/dwarf/view.h"

bool is_dwarf_package(const struct elf_image *image);

/* Narrows the package's `sections` to the parts that came from the unit with that id. */
bool package_select_unit(const struct elf_image *image, uint64_t id, struct dwarf_sections *sections);
