/* All that one session of libunspool holds, so that work can be abandoned halfway without a leak.
 *
 * The other layers take it that allocation does not fail. In the library, their calls of malloc(), open() and
 * the like are redirected to calls.c, which notes each result in the ledger that the thread has entered. When
 * memory runs out, the thread jumps back to the entry point. Whatever it was changing stays half-changed, and
 * its locks stay locked, so none of that is touched again: the ledger releases it item by item. */
#pragma once

#include "base/table.h"

#include <setjmp.h>
#include <stdbool.h>

/* In the order of release. */
enum holding {
    HELD_DWARF,
    HELD_ELF,
    HELD_ZSTD_STREAM,
    HELD_LISTING,
    HELD_MAPPING,
    HELD_DESCRIPTOR,
    HELD_MEMORY,
    HELD_FOLDER, /* a path on the heap. Last, because removing a folder takes memory. */
    HOLDING_COUNT,
};

/* A zeroed one is empty. */
struct ledger {
    struct table held[HOLDING_COUNT]; /* sizes, by pointer or descriptor */
    struct ledger_item {
        enum holding kind;
        uintptr_t item;
        size_t size; /* zero if there is no item */
    } pending;       /* the one for which its table is growing */
    bool is_abandoned;
    jmp_buf entry_point;
};

/* Makes `ledger`, which may be null, the thread's. Returns the one that was. */
struct ledger *ledger_enter(struct ledger *ledger);
/* The thread's, or null. */
struct ledger *ledger_current(void);
/* Jumps to the entry point of the thread's ledger, and leaves that. */
_Noreturn void ledger_abandon(void);
/* Releases all that it holds. No thread may be in it. */
void ledger_deinit(struct ledger *ledger);

/* These act on the thread's ledger, if it has one. `size` is not zero, and matters only for a mapping. */
void ledger_add(enum holding kind, uintptr_t item, size_t size);
void ledger_remove(enum holding kind, uintptr_t item);
