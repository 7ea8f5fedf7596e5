/* The operations that ARM and Thumb encode differently but share, with all that follows from naming pc. */
#pragma once

#include "isa/decoder.h"

enum {
    THUMB_FP = 7,
    ARM_FP = 11,
    IP = 12,
    SP = 13,
    LR = 14,
    PC = 15,
};

struct aarch32 {
    struct instruction *out;
    uint32_t pc; /* as the instruction reads it */
    enum isa isa;
};

enum alu {
    ALU_OTHER,
    ALU_ADD,
    ALU_SUBTRACT,
    ALU_MOVE,
    ALU_MOVE_NOT,
    ALU_COMPARE,
};

enum width {
    WIDTH_NARROW,
    WIDTH_WORD,
    WIDTH_PAIR,
};

/* One load or store of one or two registers. */
struct access {
    bool is_load;
    enum width width;
    enum indexing indexing;
    unsigned first, second, base;
    bool is_indexed; /* by a register, in place of `offset` */
    int32_t offset;
};

static inline int32_t signed_offset(bool adds, uint32_t magnitude)
{
    return adds ? (int32_t)magnitude : -(int32_t)magnitude;
}

static inline enum indexing indexing_of(bool before, bool writes_back)
{
    return !before ? INDEX_AFTER : writes_back ? INDEX_BEFORE : INDEX_OFFSET;
}

static inline uint32_t rotate_right(uint32_t value, unsigned count)
{
    return value >> (count & 31) | value << (-count & 31);
}

void aarch32_clobber(const struct aarch32 *cpu, unsigned number);
void aarch32_alu_immediate(const struct aarch32 *cpu, enum alu alu, unsigned rd, unsigned rn, uint32_t value);
/* `shift` is to the left; negative for any other kind. */
void aarch32_alu_register(const struct aarch32 *cpu, enum alu alu, unsigned rd, unsigned rn, unsigned rm,
                          int shift);
/* movw, or with `top` movt. */
void aarch32_move_half(const struct aarch32 *cpu, unsigned rd, uint32_t value, bool top);
void aarch32_access(const struct aarch32 *cpu, const struct access *access);
/* ldm and stm, from ARM's encoding of bits 24 to 0. */
bool aarch32_multiple(const struct aarch32 *cpu, uint32_t word);
/* The destination is `distance` from pc, and is word-aligned if it is ARM code. */
void aarch32_branch(const struct aarch32 *cpu, enum flow flow, int64_t distance, enum isa isa);
/* bx, or with `links` blx. */
void aarch32_exchange(const struct aarch32 *cpu, unsigned rm, bool links);
void aarch32_system_call(const struct aarch32 *cpu);
/* Floating-point and coprocessor instructions, and vld1 to vst4: both sets encode their low 28 bits alike. */
void aarch32_coprocessor(const struct aarch32 *cpu, uint32_t word);
void aarch32_structures(const struct aarch32 *cpu, uint32_t word);
