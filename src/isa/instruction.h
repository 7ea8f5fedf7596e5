/* What one machine instruction does to the integer registers, to memory and to the flow of control, in terms
 * common to all instruction sets. That is all that unwinding needs to know of it. */
#pragma once

#include "base/span.h"

enum isa {
    ISA_X86_64,
    ISA_ARM64,
    ISA_ARM,
    ISA_THUMB,
    ISA_RISCV64,
    ISA_I386,
};

/* Registers go by their DWARF numbers: x86-64 0-15 (sp is 7), arm64 0-31 (sp is 31), ARM 0-14 (sp is 13),
 * RISC-V 1-31 (sp is 2), i386 0-7 (sp is 4). No effect names pc: reads of it are folded into constants, and
 * writes go to REGISTER_TARGET. */
enum {
    REGISTER_TARGET = 32,  /* where an indirect jump, call or return goes */
    REGISTER_SCRATCH = 33, /* for a decoder's intermediate results */
    REGISTER_ZERO = 34,    /* reads as zero: the base of a constant, or of a pc-relative address */
    REGISTER_UNKNOWN = 35, /* reads as an unknown value: the base of an indexed address, or a narrow store */
    REGISTER_SLOTS = 36,
};

/* `value` is a register too. Words have the architecture's size, and sums wrap at it. Stores of vector and
 * floating-point registers are left out, but for their write-back. */
enum operation {
    OP_ADD_CONSTANT, /* value = base + constant; also a move, and a constant */
    OP_ADD,          /* value = base + (other << constant) */
    OP_SUBTRACT,     /* value = base - (other << constant) */
    OP_INSERT_16,    /* the 16 bits of value from bit `other` = constant (movt, movk) */
    OP_INSERT_8,     /* likewise 8 bits (mov to al) */
    OP_LOAD,         /* value = the word at base + constant */
    OP_STORE,        /* the word at base + constant = value */
};

struct effect {
    uint8_t operation; /* enum operation */
    uint8_t value, base, other;
    int64_t constant;
};

enum flow {
    FLOW_NEXT,
    FLOW_JUMP, /* to `target` */
    FLOW_CALL, /* to `target`. The link register or pushed return address is implied, and is no effect. */
    FLOW_JUMP_INDIRECT,
    FLOW_CALL_INDIRECT,
    FLOW_RETURN, /* ret, bx lr, mov pc, lr, or a load of pc based on sp or a frame pointer (with its pop) */
    FLOW_JUMP_TABLE, /* surely a jump within the function: tbb, tbh, add pc, ldr pc, [pc, ...], notrack jmp */
    FLOW_SYSTEM_CALL,
    FLOW_TRAP, /* never goes on: ud2, hlt, int3, brk, udf, bkpt */
};

/* 0-13 are ARM's condition codes, in which flipping bit 0 negates. Only ARM and Thumb use those. */
enum {
    CONDITION_ALWAYS = 14,
    CONDITION_OTHER = 15, /* jcc, cbz, tbz, arm64's b.cond */
};

enum {
    MAX_EFFECTS = 20,
};

struct instruction {
    /* FLOW_JUMP and FLOW_CALL: the destination. FLOW_JUMP_TABLE: the table's address, if `table_entry_size`.
     */
    uint64_t target;
    uint8_t target_isa;       /* enum isa */
    uint8_t table_entry_size; /* 1 for tbb, 2 for tbh: offsets in halfwords from the table; else zero */

    uint8_t size;
    uint8_t flow;      /* enum flow */
    uint8_t condition; /* of the whole instruction. Within an IT block, the caller supplies it. */
    uint8_t it_state;  /* Thumb's IT: its low eight bits; else zero */
    bool is_padding;   /* a nop of any length, such as fills the room between functions */
    bool is_landing;   /* endbr64, bti c, bti jc, paciasp, pacibsp: usual as a function's first instruction */
    /* Never set by a decoder. It is a call, of a helper that keeps to no calling convention, and `flow` and
     * the effects tell what that has done once it has returned. */
    bool is_inlined_call;
    uint16_t popped;  /* Likewise: the bytes of arguments that the callee takes off the stack. */
    bool keeps_flags; /* ARM and Thumb: surely leaves the condition flags alone (16-bit data processing counts
                         as it does inside an IT block) */

    /* The effects take place in order. Then the registers in `clobbered` become unknown: those that the
     * instruction writes in any way that the effects do not describe. Signing or authenticating a return
     * address counts as leaving it alone. */
    uint8_t effect_count;
    struct effect effects[MAX_EFFECTS];
    uint32_t clobbered;
};

/* Decodes the start of `code`, which lies at `address`. False if it is cut off, or is no valid instruction.
 */
bool instruction_decode(enum isa isa, struct span code, uint64_t address, struct instruction *instruction);

/* Every instruction starts at a multiple of this. */
static inline unsigned isa_alignment(enum isa isa)
{
    static const uint8_t alignments[] = {
        [ISA_X86_64] = 1, [ISA_ARM64] = 4, [ISA_ARM] = 4, [ISA_THUMB] = 2, [ISA_RISCV64] = 2, [ISA_I386] = 1};
    return alignments[isa];
}

/* The instruction with which Linux is called. */
struct span isa_system_call(enum isa isa);

/* A quick test for a search at every byte. It may pass what is no call, and ignores prefixes. */
static inline bool isa_may_start_direct_call(enum isa isa, struct span code)
{
    return code.size && (isa_alignment(isa) > 1 || code.data[0] == 0xe8);
}
