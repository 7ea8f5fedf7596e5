/* What only RISC-V needs: its instructions are too short to hold an address. */
#pragma once

#include "isa/instruction.h"

/* Corrects `second`, whose bytes are `code`, if it completes a constant that `first` has begun: a far call or
 * jump after auipc, or addiw after lui. */
void riscv64_join(const struct instruction *first, struct span code, struct instruction *second);

/* Of the instruction that begins with this byte. */
static inline unsigned riscv64_size(uint8_t first_byte)
{
    return (first_byte & 3) == 3 ? 4 : 2;
}
