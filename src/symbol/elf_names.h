/* The function at an address of one binary, as far as its symbols, its PLT and Go's table tell. */
#pragma once

#include "base/table.h"
#include "elf/go/pclntab.h"
#include "locate/binary.h"
#include "symbol/plt.h"
#include "symbol/symbol_table.h"

struct elf_names {
    struct binary *binary;
    struct symbol_table own, debug;
    bool has_read_debug_file; /* it is sought only for an address that the binary itself does not name */
    struct plt plt;
    bool has_sought_go, has_go;
    struct pclntab go;
    struct table label_extents; /* by address */
};

struct elf_name {
    struct named_address symbol;
    bool is_plt_entry; /* then the name is its target's; empty for an indirect function without a symbol */
    uint64_t resolver; /* of that indirect function */
};

void elf_names_init(struct elf_names *names, struct binary *binary);
void elf_names_deinit(struct elf_names *names);

/* The debug file's table if that has all symbols, or else the binary's own. */
const struct symbol_table *elf_names_fullest(struct elf_names *names);
/* Null unless the binary holds Go code. */
const struct pclntab *elf_names_pclntab(struct elf_names *names);

bool elf_names_find(struct elf_names *names, uint64_t address, struct elf_name *name);
/* After that: addresses around `address` for which it gives the same. It may be empty. */
struct range elf_names_alike(const struct elf_names *names, uint64_t address);
