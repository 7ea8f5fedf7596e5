/* The other files over which a binary's DWARF is spread: a dwz file, .dwo files, or a package of those. */
#pragma once

#include "base/warnings.h"
#include "locate/binary.h"
#include "symbol/dwarf/view.h"

/* Set the first four members, and zero the rest. */
struct companions {
    struct binary *binary;
    const struct elf_image *image;         /* has the DWARF that names them */
    const struct dwarf_sections *sections; /* of that image */
    struct warnings *warnings;
    const struct elf_image *package;
    bool has_missed_split_unit;
};

/* False if the DWARF names no dwz file, or if that is not found. */
bool companions_open_shared(struct companions *companions, struct dwarf_view *view);

/* The full unit of `skeleton`, in a view of its own. */
bool companions_open_split(struct companions *companions, Dwarf_Die *skeleton, struct dwarf_view *view,
                           Dwarf_Die *unit);
