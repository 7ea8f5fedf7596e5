/* The name of a function, or of an inlined call of one, from its DWARF entry. */
#pragma once

#include "base/buffer.h"
#include "symbol/definition.h"
#include "symbol/dwarf/units.h"

/* Null if it has none. */
const char *function_linkage_name(Dwarf_Die *die);
/* What its symbol would be called: that, or else its plain name, or else "". */
const char *function_symbol_name(Dwarf_Die *die);
/* The path is kept in `strings`. */
struct definition function_definition(struct units *units, Dwarf_Die *die, struct interner *strings);

/* Appends the name with its namespaces and classes: the linkage name demangled, where that is possible. */
void function_append_name(struct units *units, Dwarf_Die *die, struct buffer *name);
