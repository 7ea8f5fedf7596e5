/* Splits an x86-64 or i386 instruction into its fields, without regard to what it does. */
#pragma once

#include "isa/instruction.h"

/* DWARF's numbers for x86-64. */
enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R11 = 11,
};

enum x86_map {
    MAP_PRIMARY,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_HALF_PRECISION = 5,
};

struct x86_encoding {
    uint8_t word_size; /* 8 for x86-64, 4 for i386 */
    uint8_t size;
    uint8_t map; /* enum x86_map */
    uint8_t opcode;
    uint8_t repeat; /* the prefix 0xf2 or 0xf3, also as VEX implies it; else zero */
    bool has_rex, is_vex, is_evex;
    bool is_wide;      /* operands of a whole word */
    bool is_halved;    /* the prefix 0x66 */
    bool is_untracked; /* notrack */

    /* Registers are in the processor's numbering, 0 to 15. */
    uint8_t reg;
    uint8_t rm;   /* from ModRM unless `is_memory`; from the opcode's low bits if there is no ModRM */
    uint8_t vvvv; /* VEX's extra operand */

    /* The address is base + (index << scale) + displacement, in DWARF's numbering. Either register may be
     * REGISTER_ZERO, and the base is REGISTER_UNKNOWN if the sum is not that simple. */
    bool is_memory;
    uint8_t base, index, scale;
    int64_t displacement;

    int64_t immediate; /* sign-extended */
};

static inline uint8_t x86_dwarf_register(unsigned number)
{
    static const uint8_t first_eight[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    return number < 8 ? first_eight[number] : (uint8_t)number;
}

bool x86_encoding_read(struct span code, uint64_t address, uint8_t word_size, struct x86_encoding *encoding);

/* What an instruction does that both modes have, with x86-64's register numbers. False if it is invalid. */
bool x86_describe(const struct x86_encoding *in, uint64_t address, struct instruction *out);
