/* Recognises the PLT entries of GNU ld, gold, lld and mold by their instructions. */
#pragma once

#include "base/arch.h"
#include "base/span.h"

enum {
    MAX_PLT_ENTRY_SIZE = 32,
};

struct plt_entry {
    uint64_t size;
    uint64_t slot;            /* the address of the GOT slot through which it jumps; zero in a lazy half */
    uint32_t jump_relocation; /* x86 with IBT has a second, lazy half that gives this index instead */
};

/* Entries start at multiples of this. */
unsigned plt_entry_alignment(enum arch arch);

/* Whether an entry starts at `address`, whose bytes are `code`. `got` is the file's DT_PLTGOT. */
bool plt_entry_decode(enum arch arch, struct span code, uint64_t address, uint64_t got,
                      struct plt_entry *entry);
