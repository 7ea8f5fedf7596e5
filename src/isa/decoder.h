/* What the decoders of all instruction sets share. Each fills in an instruction that has been reset. */
#pragma once

#include "base/cursor.h"
#include "isa/instruction.h"

bool x86_64_decode(struct span code, uint64_t address, struct instruction *out);
bool i386_decode(struct span code, uint64_t address, struct instruction *out);
bool riscv64_decode(struct span code, uint64_t address, struct instruction *out);
bool arm64_decode(struct span code, uint64_t address, struct instruction *out);
bool arm_decode(struct span code, uint64_t address, struct instruction *out);
bool thumb_decode(struct span code, uint64_t address, struct instruction *out);

/* Bits `high` down to `low`, as the manuals write fields. */
static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return (word >> low) & ((UINT32_C(2) << (high - low)) - 1);
}

static inline bool bit(uint32_t word, unsigned position)
{
    return (word >> position) & 1;
}

static inline void emit(struct instruction *out, enum operation operation, unsigned value, unsigned base,
                        unsigned other, int64_t constant)
{
    out->effects[out->effect_count++] =
        (struct effect){(uint8_t)operation, (uint8_t)value, (uint8_t)base, (uint8_t)other, constant};
}

static inline void emit_add(struct instruction *out, unsigned value, unsigned base, int64_t constant)
{
    emit(out, OP_ADD_CONSTANT, value, base, 0, constant);
}

static inline void emit_constant(struct instruction *out, unsigned value, uint64_t constant)
{
    emit_add(out, value, REGISTER_ZERO, (int64_t)constant);
}

static inline void emit_load(struct instruction *out, unsigned value, unsigned base, int64_t offset)
{
    emit(out, OP_LOAD, value, base, 0, offset);
}

static inline void emit_store(struct instruction *out, unsigned value, unsigned base, int64_t offset)
{
    emit(out, OP_STORE, value, base, 0, offset);
}

/* Takes any register, and ignores those that are not the machine's. */
static inline void clobber(struct instruction *out, unsigned number)
{
    if (number < REGISTER_TARGET)
        out->clobbered |= UINT32_C(1) << number;
}

static inline void branch_to_register(struct instruction *out, enum flow flow, unsigned number)
{
    out->flow = (uint8_t)flow;
    emit_add(out, REGISTER_TARGET, number, 0);
}

/* How both ARM architectures combine a base register with an offset. */
enum indexing {
    INDEX_OFFSET,
    INDEX_BEFORE, /* the base moves, then is used */
    INDEX_AFTER,
};

/* Loads or stores `count` words at consecutive addresses. A narrow store names REGISTER_UNKNOWN. The words
 * lie at `base` + `offset`, and the base then moves by `step`. */
struct transfer {
    bool is_load;
    uint8_t word_size, count, base;
    uint8_t registers[16];
    int64_t offset, step;
};

static inline void transfer_index(struct transfer *transfer, enum indexing indexing, int64_t offset)
{
    transfer->offset = indexing == INDEX_AFTER ? 0 : offset;
    transfer->step = indexing == INDEX_OFFSET ? 0 : offset;
}

void emit_transfer(struct instruction *out, const struct transfer *transfer);
