/* The machine code around an address: an executable segment, or one generated function. */
#pragma once

#include "locate/binary.h"
#include "unwind/arch/architecture.h"

enum {
    FIRST_WIDE_THUMB_PREFIX = 0xe800,
};

struct code {
    const struct architecture *architecture;
    struct span bytes;
    uint64_t address;              /* of the first byte */
    struct binary *binary;         /* null for generated code */
    const struct elf_image *image; /* likewise */
};

/* A place in the code, and how to read it. */
struct position {
    uint64_t address;
    enum isa isa;
};

/* False unless the binary's file is at hand, and `address` is in an executable segment of it. */
bool code_init(struct code *code, struct binary *binary, uint64_t address);

/* Empty outside the code. */
static inline struct span code_from(const struct code *code, uint64_t address)
{
    return span_from(code->bytes, address - code->address);
}

static inline bool code_decode(const struct code *code, struct position at, struct instruction *instruction)
{
    return instruction_decode(at.isa, code_from(code, at.address), at.address, instruction);
}

/* False outside the code. */
bool code_read(const struct code *code, uint64_t address, size_t size, uint64_t *value);

/* Where a code pointer leads: on 32-bit ARM, its lowest bit selects the instruction set. */
static inline struct position position_of_pointer(const struct architecture *architecture, uint64_t pointer)
{
    if (architecture->has_thumb && pointer & 1)
        return (struct position){pointer - 1, ISA_THUMB};
    return (struct position){pointer, architecture->isa};
}

static inline bool is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_CALL_INDIRECT;
}

/* A small offset, as the literal pools of 32-bit ARM mostly hold. Few instructions look like one. */
static inline bool looks_like_literal(uint32_t word)
{
    return word + (1U << 21) < 1U << 22;
}

/* Whether such a word lies at `at`, and is no wide Thumb instruction: many that write r0 look like one. */
bool is_literal(const struct code *code, struct position at);

/* Whether the next instruction in memory can only be reached from elsewhere. */
bool ends_block(const struct instruction *instruction);
uint32_t written_registers(const struct instruction *instruction);
bool saves_link_register(const struct architecture *architecture, const struct instruction *instruction);
