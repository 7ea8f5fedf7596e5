/* From an address to its inlined calls and source lines, through one binary's DWARF. */
#pragma once

#include "base/array.h"
#include "base/intern.h"
#include "symbol/symbolizer.h"

struct source_chain {
    ARRAY(struct source_frame) frames; /* innermost first */
    bool wants_function;               /* whether to name the last frame too, the one that was not inlined */
    const struct folded_function *function; /* which one is meant, where several share the code; else null */
    uint64_t function_start;                /* an address; set if that frame was named */
};

struct source_chains;

/* Null if the binary has no DWARF. All is borrowed; names and paths are kept in `strings`. */
struct source_chains *source_chains_create(struct binary *binary, const struct symbol_options *options,
                                           struct interner *strings, struct warnings *warnings);
void source_chains_destroy(struct source_chains *chains);

struct units *source_chains_units(const struct source_chains *chains);

/* Appends to the chain's frames: none if no unit has code at `address`. */
void source_chains_find(struct source_chains *chains, uint64_t address, struct source_chain *chain);
