/* The code symbols of one ELF file, by address. Building it reads no function's name. */
#pragma once

#include "base/array.h"
#include "base/range.h"
#include "elf/symbols.h"

enum symbol_source {
    SYMBOLS_STATIC,
    SYMBOLS_DYNAMIC,
    SYMBOLS_MINI_DEBUG_INFO,
    SYMBOL_SOURCE_COUNT,
};

struct symbol_table {
    const struct elf_image *image;
    struct elf_symbols sources[SYMBOL_SOURCE_COUNT];
    ARRAY(struct symbol_entry) entries;
};

struct named_address {
    struct span name; /* without a version suffix, and so not always terminated */
    uint64_t start;
};

/* A symbol without a size. */
struct label {
    struct named_address symbol;
    uint64_t value; /* its address, with the Thumb bit if it has one */
    uint64_t room;  /* up to the next symbol, or the end of its section */
};

/* A null `image` gives an empty table. */
void symbol_table_init(struct symbol_table *table, const struct elf_image *image);
void symbol_table_deinit(struct symbol_table *table);

/* The innermost symbol whose size covers `address`, by the best of its aliases. */
bool symbol_table_find_sized(const struct symbol_table *table, uint64_t address, struct named_address *found);
/* Addresses around `address` that have the same sized symbols and no label. It may be empty. */
struct range symbol_table_alike(const struct symbol_table *table, uint64_t address);
/* A symbol without a size, as assembly code has them, from which nothing else stands before `address`. */
bool symbol_table_find_label(const struct symbol_table *table, uint64_t address, struct label *found);
/* Of the sized symbols at `address`, that of the function `name` or of a part or clone of it. */
bool symbol_table_find_alias(const struct symbol_table *table, uint64_t address, const char *name,
                             struct named_address *found);

enum aliasing {
    ALIASING_NONE,
    ALIASING_UNEQUAL,
    ALIASING_PEERS, /* the best are static or C++ functions of equal standing, as after gcc's -fipa-icf */
};

enum aliasing symbol_table_aliasing(const struct symbol_table *table, uint64_t address);

/* The indirect function whose resolver starts at `address`; failing that, the resolver itself. */
bool symbol_table_find_indirect(const struct symbol_table *table, uint64_t address,
                                struct named_address *found);
