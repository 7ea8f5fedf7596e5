/* One unit's functions, inlined calls, namespaces and classes, gathered in one walk over its entries. */
#pragma once

#include "symbol/dwarf/range_index.h"

#include <elfutils/libdw.h>

struct scope {
    uint64_t start, end; /* where the entry and its children lie in memory */
    uint32_t parent;     /* its index plus one, or zero */
    uint16_t depth;
    uint16_t tag;
};

/* How to take the addresses that a unit gives. */
struct address_context {
    uint64_t code_start;   /* ranges below it are of code that the linker discarded */
    uint64_t split_base;   /* a split unit's base address, which only its skeleton has */
    uint64_t *ranges_left; /* counts down: any number of entries can name the same long list */
};

struct scopes {
    Dwarf_CU *unit;
    ARRAY(struct scope) entries; /* in the unit's order */
    struct range_index code;
};

void scopes_init(struct scopes *scopes, Dwarf_Die *unit, const struct address_context *addresses);
void scopes_deinit(struct scopes *scopes);

/* The innermost function or inlined call that has code at `address`, or null. `within` may be null. */
const struct scope *scopes_at_address(const struct scopes *scopes, uint64_t address,
                                      const struct scope *within);
/* The innermost scope in which `die` stands, or null. */
const struct scope *scopes_around(const struct scopes *scopes, const Dwarf_Die *die);
const struct scope *scope_parent(const struct scopes *scopes, const struct scope *scope);
Dwarf_Die scope_die(const struct scopes *scopes, const struct scope *scope);

/* Adds the ranges of the code of `die`. Returns whether it has any. */
bool add_code_ranges(struct range_index *index, Dwarf_Die *die, const struct address_context *addresses,
                     uint32_t value);
