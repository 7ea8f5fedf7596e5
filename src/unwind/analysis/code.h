/* The machine code around an address: an executable segment, or one generated function. */
#pragma once

#include "base/cursor.h"
#include "unwind/architecture.h"

struct code {
    const struct architecture *architecture;
    struct span bytes;
    uint64_t address;              /* of the first byte */
    struct module *module;         /* null for generated code */
    const struct elf_image *image; /* likewise */
};

/* A place in the code, and how to read it. */
struct position {
    uint64_t address;
    enum isa isa;
};

/* How far an analysis can be trusted. */
enum confidence {
    CONFIDENCE_NONE,
    CONFIDENCE_GUESS,  /* it rests on an assumption that is often false */
    CONFIDENCE_LIKELY, /* it assumes that calls return, or that a function starts where it seems to */
    CONFIDENCE_PROVEN,
};

/* No kernel samples which instruction set a task was running. */
struct isa_candidates {
    struct position likelier, other;
    enum confidence other_cap; /* the most that the other deserves; none if it is out of the question */
};

/* False unless the module's file is at hand, and `address` is in an executable segment of it. */
bool code_init(struct code *code, struct module *module, uint64_t address);

/* Empty outside the code. */
static inline struct span code_from(const struct code *code, uint64_t address)
{
    return span_from(code->bytes, address - code->address);
}

/* The instruction by itself. */
static inline bool code_decode_alone(const struct code *code, struct position at,
                                     struct instruction *instruction)
{
    return instruction_decode(at.isa, code_from(code, at.address), at.address, instruction);
}

/* The same, as the code before it or the helper that it calls shows it to be meant. */
bool code_decode(const struct code *code, struct position at, struct instruction *instruction);

/* False outside the code. */
static ALWAYS_INLINE bool code_read(const struct code *code, uint64_t address, size_t size, uint64_t *value)
{
    struct cursor cursor = cursor_little_endian(code_from(code, address));
    *value = cursor_unsigned(&cursor, size);
    return !cursor.failed;
}

static inline struct position position_of_pointer(const struct architecture *architecture, uint64_t pointer)
{
    const uint8_t isa_bit = (uint8_t)(pointer & architecture->isa_bit);
    return (struct position){pointer - isa_bit, isa_bit ? architecture->alternate_isa : architecture->isa};
}

static inline bool is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_CALL_INDIRECT;
}

/* Whether the address after it can be a return address. */
static inline bool is_any_call(const struct instruction *instruction)
{
    return is_call(instruction) || instruction->is_inlined_call;
}

struct isa_candidates guess_isa(const struct code *code, uint64_t address);

/* Whether a word of data seems to lie at `at`. */
bool is_literal(const struct code *code, struct position at);

/* Whether the next instruction in memory can only be reached from elsewhere. */
bool ends_block(const struct instruction *instruction);
uint32_t written_registers(const struct instruction *instruction);
bool saves_link_register(const struct architecture *architecture, const struct instruction *instruction);
