/* Runs the program of a CFI entry up to one address. */
#pragma once

#include "unwind/rule.h"
#include "unwind/tables/cfi.h"

enum {
    CFI_COLUMNS = GENERAL_REGISTERS + 1, /* and arm64's pc; later ones are ignored */
};

struct cfi_row {
    struct location cfa;
    struct location columns[CFI_COLUMNS];
};

bool cfi_find_row(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row);
bool cfi_find_rule(const struct cfi_entry *entry, const struct architecture *architecture, uint64_t address,
                   struct rule *rule);
