/* The compilation units of one binary. A unit is read only when an address or a name leads to it. */
#pragma once

#include "base/table.h"
#include "symbol/dwarf/companions.h"
#include "symbol/dwarf/line_table.h"
#include "symbol/dwarf/scopes.h"

struct unit {
    Dwarf_Die root; /* of a skeleton, where the DWARF is split */
    bool has_scopes, has_lines, has_files;
    struct scopes scopes;
    struct line_table lines, files;
    struct table calls; /* the call sites of those functions that call folded code */
    struct dwarf_view split;
};

struct units {
    const struct elf_image *image;
    struct dwarf_sections sections;
    struct dwarf_view view, shared;
    struct companions companions;
    uint64_t code_start;
    uint64_t ranges_left;     /* one for each byte of debug information */
    ARRAY(Dwarf_Off) offsets; /* of the root entries that `by_address` names */
    struct range_index by_address;
    struct table by_handle; /* from Dwarf_CU; a split unit is there twice */
    ARRAY(struct unit *) opened;
};

/* Null if neither the binary nor a debug file has DWARF. */
struct units *units_create(struct binary *binary, struct warnings *warnings);
void units_destroy(struct units *units);

/* The first unit with code there, or the next after `previous`; or null. */
struct unit *units_at_address(struct units *units, uint64_t address, struct unit *previous);
struct unit *units_holding(struct units *units, Dwarf_Die *die);

const struct scopes *unit_scopes(struct units *units, struct unit *unit);
struct line_table *unit_lines(struct units *units, struct unit *unit);
/* Good for paths only, and much cheaper. */
struct line_table *unit_files(struct units *units, struct unit *unit);
