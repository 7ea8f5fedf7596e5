/* One of several identical functions that a linker or gcc's -fipa-icf has folded into one piece of code. All
 * that is said of an address there must come from the entries of one of them.
 *
 * gold leaves each function its addresses. lld takes them from all but one, but not from the line table. */
#pragma once

#include "symbol/dwarf/units.h"

struct folded_function {
    Dwarf_Die die;
    struct unit *unit;
    const struct scope *scope; /* has the addresses: its own, or those of the function that was kept */
    struct table counterparts; /* in the latter case: from the places of that one's entries to its own */
};

/* The function called `name` that has code at `address`; with a null `name`, the first. */
bool folded_function_find(struct units *units, uint64_t address, const char *name,
                          struct folded_function *function);
/* The function `die`, which has lost its addresses, if its entries match those of `kept` one for one. */
bool folded_function_match(const struct folded_function *kept, Dwarf_Die *die,
                           struct folded_function *function);
void folded_function_deinit(struct folded_function *function);

/* The function's own entry for one within its `scope`. `function` may be null. */
Dwarf_Die folded_function_entry(const struct folded_function *function, Dwarf_Die die);

/* The function that the call before `return_address` names. `caller` is null unless that code is folded. */
bool find_called_function(struct units *units, const struct folded_function *caller, uint64_t return_address,
                          Dwarf_Die *callee);
