/* The name of a function, or of an inlined call of one, from its DWARF entry. */
#pragma once

#include "base/buffer.h"
#include "symbol/dwarf/units.h"

/* Null if it has none. */
const char *function_linkage_name(Dwarf_Die *die);

/* Appends the name with its namespaces and classes: the linkage name demangled, where that is possible. */
void function_append_name(struct units *units, Dwarf_Die *die, struct buffer *name);
