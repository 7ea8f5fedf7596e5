#include "symbol/plt_entry.h"

#include "base/cursor.h"
#include "isa/instruction.h"

#include <elf.h>

enum {
    R11 = 11, /* x86-64 */
    X16 = 16,
    X17,
    IP = 12, /* ARM */
    EBX = 3,
    T1 = 6, /* RISC-V */
    T3 = 28,
};

/* A constant, or the word that is at that address. */
struct operand {
    bool is_known, is_loaded;
    uint64_t number;
};

/* An entry is straight code that works out the address of its slot, loads that, and jumps. */
struct stub_run {
    struct span code;
    uint64_t address, got;
    const struct layout *layout;
    uint64_t size; /* of what has been run */
    uint64_t end;  /* of the last literal that has been loaded */
    struct instruction instruction;
    struct operand registers[REGISTER_SLOTS];
};

struct layout {
    unsigned alignment;
    enum isa isa;
    uint8_t word_size;
    uint32_t scratch; /* the only registers that an entry may write */
    bool (*read)(struct stub_run *run, struct plt_entry *entry);
};

static bool decode_next(struct stub_run *run, enum isa isa)
{
    return instruction_decode(isa, span_from(run->code, run->size), run->address + run->size,
                              &run->instruction);
}

static bool apply(struct stub_run *run, const struct effect *effect)
{
    struct operand base = run->registers[effect->base], other = {.is_known = true};
    if (effect->operation == OP_ADD && !effect->constant)
        other = run->registers[effect->other];
    else if (effect->operation != OP_ADD_CONSTANT && effect->operation != OP_LOAD)
        return false;
    const bool is_move = effect->operation == OP_ADD_CONSTANT && !effect->constant;
    if (!base.is_known || !other.is_known || other.is_loaded || (base.is_loaded && !is_move))
        return false;
    base.number += other.number + (uint64_t)effect->constant;
    base.number &= UINT64_MAX >> (64 - 8 * run->layout->word_size);
    if (effect->operation == OP_LOAD) {
        struct cursor literal =
            cursor_little_endian(span_slice(run->code, 0, MIN(run->code.size, MAX_PLT_ENTRY_SIZE)));
        cursor_seek(&literal, base.number - run->address);
        const uint64_t word = cursor_unsigned(&literal, run->layout->word_size);
        base = (struct operand){true, literal.failed, literal.failed ? base.number : word};
        run->end = MAX(run->end, literal.failed ? 0 : literal.position);
    }
    run->registers[effect->value] = base;
    return effect->value >= REGISTER_TARGET || run->layout->scratch >> effect->value & 1;
}

static void skip_landing(struct stub_run *run)
{
    if (decode_next(run, run->layout->isa) && run->instruction.is_landing)
        run->size += run->instruction.size;
}

/* Up to and with the first jump or call. */
static bool run_to_jump(struct stub_run *run)
{
    const struct instruction *instruction = &run->instruction;
    for (bool has_loaded = false; run->size < MAX_PLT_ENTRY_SIZE && decode_next(run, run->layout->isa);) {
        run->size += instruction->size;
        /* Only the authentication of what was loaded has no effect. */
        if (instruction->clobbered || instruction->is_padding || instruction->condition != CONDITION_ALWAYS ||
            (!instruction->effect_count && !has_loaded))
            return false;
        for (size_t i = 0; i < instruction->effect_count; i++) {
            if (!apply(run, &instruction->effects[i]))
                return false;
            has_loaded |= instruction->effects[i].operation == OP_LOAD;
        }
        if (instruction->flow != FLOW_NEXT)
            return true;
    }
    return false;
}

static bool take_slot(const struct stub_run *run, unsigned number, struct plt_entry *entry)
{
    entry->slot = run->registers[number].number;
    return run->registers[number].is_loaded;
}

static bool next_is_padding(struct stub_run *run)
{
    return decode_next(run, run->layout->isa) && run->instruction.is_padding;
}

static bool read_x86(struct stub_run *run, struct plt_entry *entry)
{
    const struct instruction *instruction = &run->instruction;
    entry->size = 16;
    skip_landing(run);
    if (run->size && decode_next(run, run->layout->isa) && instruction->effect_count > 1 &&
        instruction->effects[0].base == REGISTER_ZERO &&
        instruction->effects[0].operation == OP_ADD_CONSTANT) {
        entry->jump_relocation = (uint32_t)instruction->effects[0].constant; /* push $index */
        return true;
    }
    if (!run_to_jump(run))
        return false;
    /* lld's -z retpolineplt goes on to a thunk. A call of it is followed by the lazy part. */
    if (instruction->flow == FLOW_CALL)
        entry->size = 32;
    if (instruction->flow != FLOW_JUMP_INDIRECT)
        return take_slot(run, R11, entry);
    if (next_is_padding(run) && run->size + instruction->size == 8)
        entry->size = 8;
    return take_slot(run, REGISTER_TARGET, entry);
}

/* Position-independent entries go by the GOT's address in ebx. A lazy one pushes its relocation's offset. */
static bool read_i386(struct stub_run *run, struct plt_entry *entry)
{
    run->registers[EBX] = (struct operand){.is_known = true, .number = run->got};
    const bool is_entry = read_x86(run, entry);
    entry->jump_relocation /= sizeof(Elf32_Rel);
    return is_entry;
}

static bool read_riscv64(struct stub_run *run, struct plt_entry *entry)
{
    entry->size = 16;
    skip_landing(run);
    return run_to_jump(run) && take_slot(run, REGISTER_TARGET, entry);
}

static bool read_arm64(struct stub_run *run, struct plt_entry *entry)
{
    skip_landing(run);
    if (!run_to_jump(run))
        return false;
    while (run->size < 24 && next_is_padding(run))
        run->size += run->instruction.size;
    entry->size = run->size;
    return take_slot(run, REGISTER_TARGET, entry);
}

static bool read_arm(struct stub_run *run, struct plt_entry *entry)
{
    static const uint8_t lld_filler[] = {0xd4, 0xd4, 0xd4, 0xd4};
    const struct instruction *instruction = &run->instruction;
    /* For Thumb callers, "bx pc" and a halfword of padding may come first. */
    if (decode_next(run, ISA_THUMB) && instruction->size == 2 && instruction->flow == FLOW_JUMP &&
        instruction->target_isa == ISA_ARM)
        run->size = 4;
    if (!run_to_jump(run))
        return false;
    entry->size = MAX(run->size, run->end);
    if (span_starts_with(span_from(run->code, entry->size), (struct span){lld_filler, sizeof lld_filler}))
        entry->size += sizeof lld_filler;
    return take_slot(run, REGISTER_TARGET, entry);
}

static const struct layout layouts[] = {
    [ARCH_UNKNOWN] = {.alignment = MAX_PLT_ENTRY_SIZE},
    [ARCH_X86_64] = {8, ISA_X86_64, 8, 1U << R11, read_x86},
    [ARCH_ARM64] = {4, ISA_ARM64, 8, 1U << X16 | 1U << X17, read_arm64},
    [ARCH_ARM] = {4, ISA_ARM, 4, 1U << IP, read_arm},
    [ARCH_RISCV64] = {16, ISA_RISCV64, 8, 1U << T1 | 1U << T3, read_riscv64},
    [ARCH_I386] = {8, ISA_I386, 4, 0, read_i386},
};

unsigned plt_entry_alignment(enum arch arch)
{
    return layouts[arch].alignment;
}

bool plt_entry_decode(enum arch arch, struct span code, uint64_t address, uint64_t got,
                      struct plt_entry *entry)
{
    struct stub_run run = {code, address, got, &layouts[arch], .registers[REGISTER_ZERO].is_known = true};
    *entry = (struct plt_entry){0};
    return run.layout->read && run.layout->read(&run, entry);
}
