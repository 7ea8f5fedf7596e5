/* The text of instructions, from objdump. */
#pragma once

#include "annotate/machine_code.h"
#include "base/arena.h"

/* Both are the user's own, and may be null. */
struct disassembler_options {
    const char *program; /* instead of the search for one */
    const char *style;   /* for its -M */
};

struct disassembled {
    uint64_t address;
    const char *text;  /* with single spaces between its words */
    size_t target_end; /* if it names an address: where in the text that ends; else zero */
    uint64_t target;
};

struct disassembly {
    ARRAY(struct disassembled) instructions; /* in order; at least one */
};

/* `starts` are addresses, in order, at which an instruction is known to start. The texts go into `strings`.
 * If no program can do it, the error names the package of one. */
bool disassemble(const struct disassembler_options *options, const struct machine_code *code,
                 const uint64_t *starts, size_t start_count, struct arena *strings,
                 struct disassembly *disassembly, struct error *error);
