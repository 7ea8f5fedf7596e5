/* From an address to its inlined calls and source lines, through the table of a Go program without DWARF. */
#pragma once

#include "elf/go/pclntab.h"
#include "symbol/dwarf/source_chain.h"

/* Fills an empty chain, but for the name of its last frame. Leaves it empty if the table does not tell. */
void go_chain_find(const struct pclntab *table, const struct symbol_options *options, uint64_t address,
                   struct source_chain *chain);
