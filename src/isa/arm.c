/* A32, the ARM instruction set. */
#include "isa/aarch32.h"

static unsigned rn(uint32_t word)
{
    return bits(word, 19, 16);
}

static unsigned rd(uint32_t word)
{
    return bits(word, 15, 12);
}

static void decode_data(const struct aarch32 *cpu, uint32_t word)
{
    static const enum alu alus[16] = {
        [2] = ALU_SUBTRACT, [4] = ALU_ADD,      [8] = ALU_COMPARE, [9] = ALU_COMPARE,
        [10] = ALU_COMPARE, [11] = ALU_COMPARE, [13] = ALU_MOVE,   [15] = ALU_MOVE_NOT,
    };
    const enum alu alu = alus[bits(word, 24, 21)];
    cpu->out->keeps_flags = !bit(word, 20);
    if (word == 0xe1a00000) /* mov r0, r0 */
        cpu->out->is_padding = true;
    else if (bit(word, 25))
        aarch32_alu_immediate(cpu, alu, rd(word), rn(word),
                              rotate_right(bits(word, 7, 0), bits(word, 11, 8) * 2));
    else
        aarch32_alu_register(cpu, alu, rd(word), rn(word), bits(word, 3, 0),
                             bits(word, 6, 4) ? -1 : (int)bits(word, 11, 7));
}

static void decode_multiply(const struct aarch32 *cpu, uint32_t word, bool is_long)
{
    aarch32_clobber(cpu, rn(word));
    if (is_long)
        aarch32_clobber(cpu, rd(word));
}

static bool decode_miscellaneous(const struct aarch32 *cpu, uint32_t word)
{
    const unsigned operation = bits(word, 22, 21), kind = bits(word, 6, 4);
    if (bit(word, 7)) {
        decode_multiply(cpu, word, operation == 2);
    } else if (operation == 1 && kind >= 1 && kind <= 3) {
        aarch32_exchange(cpu, bits(word, 3, 0), kind == 3);
        return bits(word, 19, 8) == 0xfff;
    } else if (kind >= 6) { /* eret, bkpt, hlt, hvc, smc */
        cpu->out->flow = FLOW_TRAP;
    } else if (kind == 0 && bit(word, 21)) { /* msr */
        cpu->out->keeps_flags = false;
    } else {
        aarch32_clobber(cpu, rd(word));
    }
    return true;
}

static struct access access_of(uint32_t word)
{
    return (struct access){.is_load = bit(word, 20),
                           .indexing = indexing_of(bit(word, 24), bit(word, 21)),
                           .first = rd(word),
                           .base = rn(word)};
}

static void decode_synchronization(const struct aarch32 *cpu, uint32_t word)
{
    const bool is_release = bit(word, 23) && !bit(word, 20) && !bit(word, 9); /* stl has no status */
    if (!is_release)
        aarch32_clobber(cpu, rd(word));
    if (bits(word, 23, 20) == 11) /* ldrexd */
        aarch32_clobber(cpu, rd(word) | 1);
}

/* Halfwords, signed bytes and pairs. */
static bool decode_extra_access(const struct aarch32 *cpu, uint32_t word)
{
    struct access access = access_of(word);
    access.is_indexed = !bit(word, 22);
    access.offset = signed_offset(bit(word, 23), bits(word, 11, 8) << 4 | bits(word, 3, 0));
    if (!bit(word, 20) && bit(word, 6)) {
        if (access.first & 1 || access.first == LR)
            return false;
        access.is_load = !bit(word, 5);
        access.width = WIDTH_PAIR;
        access.second = access.first + 1;
    }
    aarch32_access(cpu, &access);
    return true;
}

static bool decode_register_group(const struct aarch32 *cpu, uint32_t word)
{
    if ((word & 0x90) != 0x90) {
        if ((word & 0x01900000) == 0x01000000)
            return decode_miscellaneous(cpu, word);
        decode_data(cpu, word);
    } else if (bits(word, 6, 5)) {
        return decode_extra_access(cpu, word);
    } else if (bit(word, 24)) {
        decode_synchronization(cpu, word);
    } else {
        cpu->out->keeps_flags = !bit(word, 20);
        decode_multiply(cpu, word, bit(word, 23) || bits(word, 23, 21) == 2);
    }
    return true;
}

static void decode_immediate_group(const struct aarch32 *cpu, uint32_t word)
{
    if ((word & 0x01900000) != 0x01000000) {
        decode_data(cpu, word);
    } else if (!bit(word, 21)) {
        aarch32_move_half(cpu, rd(word), rn(word) << 12 | bits(word, 11, 0), bit(word, 22));
    } else { /* hints, msr */
        cpu->out->is_padding = word == 0xe320f000;
        cpu->out->keeps_flags = !rn(word);
    }
}

static void decode_media(const struct aarch32 *cpu, uint32_t word)
{
    if ((word & 0x01f000e0) == 0x01f000e0) /* udf */
        cpu->out->flow = FLOW_TRAP;
    else if (bits(word, 24, 23) == 2 || bits(word, 24, 20) == 24) /* multiplies, divisions, usad8 */
        decode_multiply(cpu, word, bits(word, 24, 20) == 20);
    else
        aarch32_clobber(cpu, rd(word));
}

static void decode_access(const struct aarch32 *cpu, uint32_t word)
{
    struct access access = access_of(word);
    access.width = bit(word, 22) ? WIDTH_NARROW : WIDTH_WORD;
    access.is_indexed = bit(word, 25);
    access.offset = signed_offset(bit(word, 23), bits(word, 11, 0));
    aarch32_access(cpu, &access);
}

static bool decode_unconditional(const struct aarch32 *cpu, uint32_t word)
{
    switch (bits(word, 27, 25)) {
    case 0: /* cps, setend */
        return bits(word, 24, 21) == 8;
    case 4: /* srs, rfe: not for programs */
        return false;
    case 5:
        aarch32_branch(cpu, FLOW_CALL, sign_extend(word, 24) * 4 + bits(word, 24, 24) * 2, ISA_THUMB);
        return true;
    case 6:
    case 7:
        aarch32_coprocessor(cpu, word);
        return bits(word, 27, 24) != 15;
    default: /* vector arithmetic, preloads, barriers */
        if ((word & 0x0f100000) == 0x04000000)
            aarch32_structures(cpu, word);
        return true;
    }
}

bool arm_decode(struct span code, uint64_t address, struct instruction *out)
{
    struct cursor cursor = cursor_little_endian(code);
    const uint32_t word = cursor_u32(&cursor);
    if (cursor.failed)
        return false;
    const struct aarch32 cpu = {out, (uint32_t)address + 8, ISA_ARM};
    out->size = 4;
    out->keeps_flags = true;
    if (bits(word, 31, 28) == 15)
        return decode_unconditional(&cpu, word);

    out->condition = (uint8_t)bits(word, 31, 28);
    switch (bits(word, 27, 25)) {
    case 0:
        return decode_register_group(&cpu, word);
    case 1:
        decode_immediate_group(&cpu, word);
        return true;
    case 2:
    case 3:
        if (bit(word, 25) && bit(word, 4))
            decode_media(&cpu, word);
        else
            decode_access(&cpu, word);
        return true;
    case 4:
        return aarch32_multiple(&cpu, word);
    case 5:
        aarch32_branch(&cpu, bit(word, 24) ? FLOW_CALL : FLOW_JUMP, sign_extend(word, 24) * 4, ISA_ARM);
        return true;
    default:
        if (bits(word, 27, 24) == 15)
            aarch32_system_call(&cpu);
        else
            aarch32_coprocessor(&cpu, word);
        return true;
    }
}
