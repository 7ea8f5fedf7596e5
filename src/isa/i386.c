/* What i386 has and x86-64 has not, and its own numbering of registers. */
#include "isa/decoder.h"
#include "isa/x86_encoding.h"

enum {
    WORD = 4,
    REGISTER_COUNT = 8,
};

static void transfer_words(bool is_pop, const uint8_t *registers, uint8_t count,
                           const struct x86_encoding *in, struct instruction *out)
{
    const int64_t size = (int64_t)count * (in->is_wide ? WORD : WORD / 2);
    struct transfer transfer = {
        is_pop, WORD, count, RSP, .offset = is_pop ? 0 : -size, .step = is_pop ? size : -size};
    memcpy(transfer.registers, registers, count);
    emit_transfer(out, &transfer);
    for (size_t i = 0; is_pop && !in->is_wide && i < count; i++)
        clobber(out, registers[i]);
}

/* Else a call of the next instruction is a function's last, and calls the function after it. */
static bool takes_pushed_word(struct span next)
{
    return next.size < 3 || next.data[0] >> 3 == 0x58 >> 3 /* pop */ ||
           ((next.data[1] & 0xc7) == 0x04 && next.data[2] == 0x24) /* anything of (%esp) */;
}

/* False for an opcode that x86-64 has too. */
static bool describe_own(const struct x86_encoding *in, struct span next, struct instruction *out)
{
    const uint8_t opcode = in->opcode, unnamed = opcode & 1 ? REGISTER_SCRATCH : REGISTER_UNKNOWN;
    if (opcode >> 4 == 4) { /* inc, dec */
        const unsigned number = x86_dwarf_register(in->rm);
        if (in->is_wide)
            emit_add(out, number, number, opcode & 8 ? -1 : 1);
        else
            clobber(out, number);
    } else if ((opcode & 0xe6) == 0x06) { /* push and pop of a segment register */
        transfer_words(opcode & 1, &unnamed, 1, in, out);
    } else if ((opcode & 0xfe) == 0x60) { /* pusha, popa */
        transfer_words(opcode & 1, (const uint8_t[]){RDI, RSI, RBP, unnamed, RBX, RDX, RCX, RAX},
                       REGISTER_COUNT, in, out);
    } else if ((opcode & 0xe7) == 0x27 || (opcode & 0xfe) == 0xd4) { /* decimal adjustments */
        clobber(out, RAX);
    } else if ((opcode & 0xfe) == 0xc4) { /* les, lds */
        clobber(out, x86_dwarf_register(in->reg));
    } else if (opcode == 0x63) { /* arpl */
        clobber(out, in->is_memory ? REGISTER_UNKNOWN : x86_dwarf_register(in->rm));
    } else if (opcode == 0x9a || opcode == 0xea) { /* to another segment */
        branch_to_register(out, opcode == 0x9a ? FLOW_CALL_INDIRECT : FLOW_JUMP_INDIRECT, REGISTER_UNKNOWN);
    } else if (opcode == 0xe8 && !in->immediate && takes_pushed_word(next)) {
        /* How clang and hand-written code learn their address. */
        emit_constant(out, REGISTER_SCRATCH, out->target);
        transfer_words(false, &(const uint8_t){REGISTER_SCRATCH}, 1, in, out);
    } else {
        return false;
    }
    return true;
}

/* DWARF's numbers for i386 are the processor's own. */
static uint8_t renumbered(uint8_t number)
{
    static const uint8_t own[REGISTER_COUNT] = {
        [RAX] = 0, [RCX] = 1, [RDX] = 2, [RBX] = 3, [RSP] = 4, [RBP] = 5, [RSI] = 6, [RDI] = 7};
    return number < REGISTER_COUNT ? own[number] : number;
}

static void renumber(struct instruction *out)
{
    for (size_t i = 0; i < out->effect_count; i++) {
        struct effect *effect = &out->effects[i];
        effect->value = renumbered(effect->value);
        effect->base = renumbered(effect->base);
        effect->other = renumbered(effect->other);
    }
    const uint32_t clobbered = out->clobbered;
    out->clobbered = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        out->clobbered |= (clobbered >> number & 1) << renumbered((uint8_t)number);
}

bool i386_decode(struct span code, uint64_t address, struct instruction *out)
{
    struct x86_encoding in;
    if (!x86_encoding_read(code, address, WORD, &in))
        return false;
    const bool is_primary = in.map == MAP_PRIMARY;
    if (is_primary && in.opcode == 0x82)
        in.opcode = 0x80;
    out->size = in.size;
    out->target = address + in.size;
    if (!(is_primary && describe_own(&in, span_from(code, in.size), out)) && !x86_describe(&in, address, out))
        return false;
    out->target = (uint32_t)out->target;
    if (out->flow == FLOW_SYSTEM_CALL)
        out->clobbered = 1U << RAX;
    /* For want of a long nop, assemblers fill with "lea 0(%esi), %esi" and "mov %esi, %esi". */
    const struct effect *first = &out->effects[0];
    if (is_primary && in.opcode >= 0x89 && in.opcode <= 0x8d && out->effect_count == 1 &&
        first->operation == OP_ADD_CONSTANT && first->value == first->base && !first->constant) {
        out->is_padding = true;
        out->effect_count = 0;
    }
    renumber(out);
    return true;
}
