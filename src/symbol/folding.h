/* Which function is meant at an address that has the symbols of several. */
#pragma once

#include "symbol/dwarf/folded_function.h"
#include "symbol/elf_names.h"

/* A function with its symbol. It lasts as long as the folding. */
struct fold {
    struct folded_function function;
    struct named_address symbol;
};

/* Of one binary. A zeroed one is ready. */
struct folding {
    ARRAY(struct fold *) folds;
    struct table by_entry;
    bool has_asked_linker, linker_folds;
};

void folding_deinit(struct folding *folding);

/* Whether the symbols at `address` may be those of several functions, and not only aliases of one. */
bool folding_is_possible(struct folding *folding, struct elf_names *symbols, uint64_t address);

/* Where no caller tells: a function that the DWARF describes, so that its name suits its inline frames and
 * lines. `symbol` is the one that would be used otherwise. Null if there is none. */
const struct fold *folding_choose(struct folding *folding, struct elf_names *symbols, struct units *units,
                                  uint64_t address, const struct named_address *symbol);

/* The function that a call names by `callee`, or null if that is not described at `address`. */
const struct fold *folding_find(struct folding *folding, struct elf_names *symbols, struct units *units,
                                uint64_t address, Dwarf_Die *callee);
