#include "isa/decoder.h"

static bool transfers_base(const struct transfer *transfer)
{
    return memchr(transfer->registers, transfer->base, transfer->count) != NULL;
}

/* A base that is loaded too must come last, and does not move. */
static void emit_loads(struct instruction *out, const struct transfer *transfer)
{
    int base_index = -1;
    for (int i = 0; i < transfer->count; i++) {
        if (transfer->registers[i] == transfer->base)
            base_index = i;
        else if (transfer->registers[i] != REGISTER_ZERO)
            emit_load(out, transfer->registers[i], transfer->base,
                      transfer->offset + i * transfer->word_size);
    }
    if (transfer->base >= REGISTER_TARGET)
        return;
    if (base_index >= 0)
        emit_load(out, transfer->base, transfer->base, transfer->offset + base_index * transfer->word_size);
    else if (transfer->step)
        emit_add(out, transfer->base, transfer->base, transfer->step);
}

/* A push makes its room first, so that no word is ever described as lying below the stack pointer. */
static void emit_stores(struct instruction *out, const struct transfer *transfer)
{
    const int64_t step = transfer->base < REGISTER_TARGET ? transfer->step : 0;
    const int64_t early_step = step < 0 && !transfers_base(transfer) ? step : 0;
    if (early_step)
        emit_add(out, transfer->base, transfer->base, step);
    for (int i = 0; i < transfer->count; i++)
        emit_store(out, transfer->registers[i], transfer->base,
                   transfer->offset - early_step + i * transfer->word_size);
    if (step != early_step)
        emit_add(out, transfer->base, transfer->base, step);
}

void emit_transfer(struct instruction *out, const struct transfer *transfer)
{
    if (transfer->is_load)
        emit_loads(out, transfer);
    else
        emit_stores(out, transfer);
}

bool instruction_decode(enum isa isa, struct span code, uint64_t address, struct instruction *instruction)
{
    /* The effects are most of the structure, and need no clearing. */
    memset(instruction, 0, offsetof(struct instruction, effects));
    instruction->clobbered = 0;
    instruction->condition = CONDITION_ALWAYS;
    instruction->target_isa = (uint8_t)isa;

    switch (isa) {
    case ISA_X86_64:
        return x86_64_decode(code, address, instruction);
    case ISA_I386:
        return i386_decode(code, address, instruction);
    case ISA_RISCV64:
        return riscv64_decode(code, address, instruction);
    case ISA_ARM64:
        return arm64_decode(code, address, instruction);
    case ISA_ARM:
        return arm_decode(code, address, instruction);
    case ISA_THUMB:
        return thumb_decode(code, address, instruction);
    }
    return false;
}

struct span isa_system_call(enum isa isa)
{
    static const struct {
        uint8_t size, bytes[4];
    } calls[] = {
        [ISA_X86_64] = {2, {0x0f, 0x05}},     [ISA_ARM64] = {4, {0x01, 0, 0, 0xd4}},
        [ISA_ARM] = {4, {0, 0, 0, 0xef}},     [ISA_THUMB] = {2, {0, 0xdf}},
        [ISA_RISCV64] = {4, {0x73, 0, 0, 0}}, [ISA_I386] = {2, {0xcd, 0x80}},
    };
    return (struct span){calls[isa].bytes, calls[isa].size};
}
