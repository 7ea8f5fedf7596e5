/* T32, the Thumb instruction set. A 32-bit instruction is taken as one word with its first halfword on top.
 */
#include "isa/aarch32.h"

/* Bits of ARM's ldm and stm. */
enum {
    MULTIPLE_LOADS = 1 << 20,
    MULTIPLE_WRITES_BACK = 1 << 21,
    MULTIPLE_ASCENDS = 1 << 23,
    MULTIPLE_BEFORE = 1 << 24,
};

/* The first eighth of the 16-bit encodings, and the next: shifts, and arithmetic with small constants. */
static void decode_short_arithmetic(const struct aarch32 *cpu, uint32_t half)
{
    static const enum alu alus[] = {ALU_MOVE, ALU_COMPARE, ALU_ADD, ALU_SUBTRACT};
    const unsigned rd = bits(half, 2, 0), rn = bits(half, 5, 3), kind = bits(half, 12, 11);
    const enum alu alu = bit(half, 9) ? ALU_SUBTRACT : ALU_ADD;
    if (bit(half, 13)) {
        aarch32_alu_immediate(cpu, alus[kind], bits(half, 10, 8), bits(half, 10, 8), bits(half, 7, 0));
        cpu->out->keeps_flags = alus[kind] != ALU_COMPARE;
    } else if (kind != 3) {
        aarch32_alu_register(cpu, ALU_MOVE, rd, 0, rn, kind ? -1 : (int)bits(half, 10, 6));
    } else if (bit(half, 10)) {
        aarch32_alu_immediate(cpu, alu, rd, rn, bits(half, 8, 6));
    } else {
        aarch32_alu_register(cpu, alu, rd, rn, bits(half, 8, 6), 0);
    }
}

static void decode_short_registers(const struct aarch32 *cpu, uint32_t half)
{
    enum {
        TST = 8,
        CMP = 10,
        CMN = 11,
        MOV_R8_R8 = 0x46c0
    };
    const unsigned rd = bits(half, 7, 7) << 3 | bits(half, 2, 0), rm = bits(half, 6, 3);
    if (!bit(half, 10)) {
        const unsigned operation = bits(half, 9, 6);
        cpu->out->keeps_flags = operation != TST && operation != CMP && operation != CMN;
        if (cpu->out->keeps_flags)
            clobber(cpu->out, bits(half, 2, 0));
    } else if (half == MOV_R8_R8) {
        cpu->out->is_padding = true;
    } else if (!bit(half, 8)) {
        aarch32_alu_register(cpu, bit(half, 9) ? ALU_MOVE : ALU_ADD, rd, rd, rm, 0);
    } else if (bit(half, 9)) {
        aarch32_exchange(cpu, rm, bit(half, 7));
    } else { /* cmp */
        cpu->out->keeps_flags = false;
    }
}

static void decode_short_access(const struct aarch32 *cpu, uint32_t half)
{
    struct access access = {.is_load = bit(half, 11), .first = bits(half, 2, 0), .base = bits(half, 5, 3)};
    switch (bits(half, 15, 12)) {
    case 5:
        access.is_load = bits(half, 11, 9) >= 3;
        access.width = bits(half, 10, 9) ? WIDTH_NARROW : WIDTH_WORD;
        access.is_indexed = true;
        break;
    case 6:
        access.width = WIDTH_WORD;
        access.offset = (int32_t)bits(half, 10, 6) * 4;
        break;
    case 7:
    case 8:
        access.offset = (int32_t)bits(half, 10, 6) * (bit(half, 15) ? 2 : 1);
        break;
    default:
        access.width = WIDTH_WORD;
        access.first = bits(half, 10, 8);
        access.base = bit(half, 15) ? SP : PC;
        access.offset = (int32_t)bits(half, 7, 0) * 4;
    }
    aarch32_access(cpu, &access);
}

static bool decode_short_miscellaneous(const struct aarch32 *cpu, uint32_t half)
{
    struct instruction *out = cpu->out;
    const uint32_t on_stack = SP << 16 | MULTIPLE_WRITES_BACK | bits(half, 7, 0);
    switch (bits(half, 11, 8)) {
    case 0:
        emit_add(out, SP, SP, signed_offset(!bit(half, 7), bits(half, 6, 0) * 4));
        return true;
    case 1:
    case 3:
    case 9:
    case 11: /* cbz, cbnz */
        aarch32_branch(cpu, FLOW_JUMP, bits(half, 9, 9) << 6 | bits(half, 7, 3) << 1, ISA_THUMB);
        out->condition = CONDITION_OTHER;
        return true;
    case 2:
    case 10: /* extensions, reversals; hlt */
        if (bits(half, 11, 6) == 0x2a)
            out->flow = FLOW_TRAP;
        else
            clobber(out, bits(half, 2, 0));
        return true;
    case 4:
    case 5:
        return aarch32_multiple(cpu, on_stack | MULTIPLE_BEFORE | bits(half, 8, 8) << LR);
    case 12:
    case 13:
        return aarch32_multiple(cpu, on_stack | MULTIPLE_LOADS | MULTIPLE_ASCENDS | bits(half, 8, 8) << PC);
    case 6: /* setend, cps */
        return true;
    case 14: /* bkpt */
        out->flow = FLOW_TRAP;
        return true;
    case 15:
        out->it_state = bits(half, 3, 0) ? (uint8_t)half : 0;
        out->is_padding = !bits(half, 7, 0);
        return true;
    default:
        return false;
    }
}

static void decode_short_conditional(const struct aarch32 *cpu, uint32_t half)
{
    const unsigned condition = bits(half, 11, 8);
    if (condition == 15) {
        aarch32_system_call(cpu);
    } else if (condition == 14) { /* udf */
        cpu->out->flow = FLOW_TRAP;
    } else {
        aarch32_branch(cpu, FLOW_JUMP, sign_extend(half, 8) * 2, ISA_THUMB);
        cpu->out->condition = (uint8_t)condition;
    }
}

static bool decode_short(const struct aarch32 *cpu, uint32_t half)
{
    switch (bits(half, 15, 12)) {
    case 0:
    case 1:
    case 2:
    case 3:
        decode_short_arithmetic(cpu, half);
        return true;
    case 10: /* adr; add from sp */
        aarch32_alu_immediate(cpu, ALU_ADD, bits(half, 10, 8), bit(half, 11) ? SP : PC, bits(half, 7, 0) * 4);
        return true;
    case 11:
        return decode_short_miscellaneous(cpu, half);
    case 12:
        return aarch32_multiple(cpu, MULTIPLE_ASCENDS | MULTIPLE_WRITES_BACK |
                                         (bit(half, 11) ? MULTIPLE_LOADS : 0) | bits(half, 10, 8) << 16 |
                                         bits(half, 7, 0));
    case 13:
        decode_short_conditional(cpu, half);
        return true;
    case 14:
        aarch32_branch(cpu, FLOW_JUMP, sign_extend(half, 11) * 2, ISA_THUMB);
        return true;
    default:
        if (bits(half, 15, 11) == 8)
            decode_short_registers(cpu, half);
        else
            decode_short_access(cpu, half);
        return true;
    }
}

static unsigned rn(uint32_t word)
{
    return bits(word, 19, 16);
}

static unsigned rt(uint32_t word)
{
    return bits(word, 15, 12);
}

static unsigned rd(uint32_t word)
{
    return bits(word, 11, 8);
}

static void decode_exclusive(const struct aarch32 *cpu, uint32_t word)
{
    const unsigned kind = bits(word, 7, 4);
    if (!bit(word, 23)) { /* ldrex, strex */
        aarch32_clobber(cpu, bit(word, 20) ? rt(word) : rd(word));
    } else if (!bit(word, 20)) {
        if (bit(word, 6)) /* else stl, which has no status */
            aarch32_clobber(cpu, bits(word, 3, 0));
    } else if (kind > 1) {
        aarch32_clobber(cpu, rt(word));
        if ((kind & 7) == 7)
            aarch32_clobber(cpu, rd(word));
    } else { /* tbb, tbh */
        branch_to_register(cpu->out, FLOW_JUMP_TABLE, REGISTER_UNKNOWN);
        if (rn(word) == PC) {
            cpu->out->target = cpu->pc;
            cpu->out->table_entry_size = (uint8_t)(kind + 1);
        }
    }
}

/* Half of an ARM push reads as a Thumb one, mostly of these registers. */
static bool is_allowed_list(uint32_t word)
{
    return !bit(word, SP) && !(bit(word, PC) && (bit(word, LR) || !bit(word, 20)));
}

static bool decode_several(const struct aarch32 *cpu, uint32_t word)
{
    if (!bit(word, 22))
        return bit(word, 24) != bit(word, 23) && is_allowed_list(word) && aarch32_multiple(cpu, word);
    if (!bit(word, 24) && !bit(word, 21)) {
        decode_exclusive(cpu, word);
        return true;
    }
    aarch32_access(cpu, &(struct access){.is_load = bit(word, 20),
                                         .width = WIDTH_PAIR,
                                         .indexing = indexing_of(bit(word, 24), bit(word, 21)),
                                         .first = rt(word),
                                         .second = rd(word),
                                         .base = rn(word),
                                         .offset = signed_offset(bit(word, 23), bits(word, 7, 0) * 4)});
    return rt(word) != PC && rd(word) != PC;
}

static enum alu alu_of(uint32_t word)
{
    enum {
        ORR = 2,
        ORN = 3,
        ADD = 8,
        SUB = 13
    };
    if (rd(word) == PC)
        return ALU_COMPARE;
    switch (bits(word, 24, 21)) {
    case ORR:
        return rn(word) == PC ? ALU_MOVE : ALU_OTHER;
    case ORN:
        return rn(word) == PC ? ALU_MOVE_NOT : ALU_OTHER;
    case ADD:
        return ALU_ADD;
    case SUB:
        return ALU_SUBTRACT;
    default:
        return ALU_OTHER;
    }
}

static uint32_t expand_immediate(uint32_t field)
{
    static const uint32_t repeats[] = {1, 0x00010001, 0x01000100, 0x01010101};
    if (field >> 10)
        return rotate_right(0x80 | bits(field, 6, 0), field >> 7);
    return bits(field, 7, 0) * repeats[field >> 8];
}

static void decode_immediate(const struct aarch32 *cpu, uint32_t word)
{
    enum {
        ADDW = 0,
        MOVW = 4,
        SUBW = 10,
        MOVT = 12
    };
    const uint32_t field = bits(word, 26, 26) << 11 | bits(word, 14, 12) << 8 | bits(word, 7, 0);
    const unsigned operation = bits(word, 24, 20);
    if (!bit(word, 25)) {
        aarch32_alu_immediate(cpu, alu_of(word), rd(word), rn(word), expand_immediate(field));
        cpu->out->keeps_flags = !bit(word, 20);
    } else if (operation == ADDW || operation == SUBW) {
        aarch32_alu_immediate(cpu, operation == ADDW ? ALU_ADD : ALU_SUBTRACT, rd(word), rn(word), field);
    } else if (operation == MOVW || operation == MOVT) {
        aarch32_move_half(cpu, rd(word), rn(word) << 12 | field, operation == MOVT);
    } else {
        aarch32_clobber(cpu, rd(word));
    }
}

static void decode_control(const struct aarch32 *cpu, uint32_t word)
{
    const unsigned operation = bits(word, 26, 21);
    if (operation >= 0x3e || operation == 0x1e) /* udf, smc, hvc; bxj, eret */
        cpu->out->flow = FLOW_TRAP;
    else if (operation == 0x1f) /* mrs */
        aarch32_clobber(cpu, rd(word));
    cpu->out->keeps_flags = operation != 0x1c; /* msr */
    cpu->out->is_padding = word == 0xf3af8000;
}

static bool decode_branch(const struct aarch32 *cpu, uint32_t word)
{
    const uint32_t sign = bits(word, 26, 26), j1 = bits(word, 13, 13), j2 = bits(word, 11, 11);
    const bool links = bit(word, 14), stays_thumb = bit(word, 12);
    if (links || stays_thumb) {
        const uint32_t field = sign << 23 | (1 ^ j1 ^ sign) << 22 | (1 ^ j2 ^ sign) << 21 |
                               bits(word, 25, 16) << 11 | bits(word, 10, 0);
        aarch32_branch(cpu, links ? FLOW_CALL : FLOW_JUMP, sign_extend(field, 24) * 2,
                       stays_thumb ? ISA_THUMB : ISA_ARM);
        return stays_thumb || !bit(word, 0);
    }
    if (bits(word, 25, 22) >= CONDITION_ALWAYS) {
        decode_control(cpu, word);
        return true;
    }
    const uint32_t field = sign << 19 | j2 << 18 | j1 << 17 | bits(word, 21, 16) << 11 | bits(word, 10, 0);
    aarch32_branch(cpu, FLOW_JUMP, sign_extend(field, 20) * 2, ISA_THUMB);
    cpu->out->condition = (uint8_t)bits(word, 25, 22);
    return true;
}

static bool decode_access(const struct aarch32 *cpu, uint32_t word)
{
    if (bit(word, 24) && !bit(word, 20)) {
        aarch32_structures(cpu, word);
        return true;
    }
    struct access access = {.is_load = bit(word, 20),
                            .width = bit(word, 22) ? WIDTH_WORD : WIDTH_NARROW,
                            .first = rt(word),
                            .base = rn(word)};
    if (bit(word, 23) || access.base == PC) {
        access.offset = signed_offset(bit(word, 23), bits(word, 11, 0));
    } else if (bit(word, 11)) {
        access.indexing = indexing_of(bit(word, 10), bit(word, 8));
        access.offset = signed_offset(bit(word, 9), bits(word, 7, 0));
    } else {
        access.is_indexed = true;
    }
    aarch32_access(cpu, &access);
    return bits(word, 22, 21) != 3 && !(access.is_indexed && bits(word, 11, 6));
}

/* Shifts by a register, extensions, parallel arithmetic, multiplies and divisions. */
static bool decode_registers(const struct aarch32 *cpu, uint32_t word)
{
    const bool is_division = (word & 0x01d000f0) == 0x019000f0;
    aarch32_clobber(cpu, rd(word));
    if (bits(word, 24, 23) == 3 && !is_division)
        aarch32_clobber(cpu, rt(word));
    cpu->out->keeps_flags = bits(word, 24, 23) || !bit(word, 20) || bits(word, 7, 4);
    return cpu->out->flow == FLOW_NEXT && (bit(word, 24) || rt(word) == PC);
}

static bool decode_long(const struct aarch32 *cpu, uint32_t word)
{
    switch (bits(word, 28, 25)) {
    case 4:
        return decode_several(cpu, word);
    case 5:
        aarch32_alu_register(cpu, alu_of(word), rd(word), rn(word), bits(word, 3, 0),
                             bits(word, 5, 4) ? -1 : (int)(bits(word, 14, 12) << 2 | bits(word, 7, 6)));
        cpu->out->keeps_flags = !bit(word, 20);
        return !bit(word, 15);
    case 8:
    case 9:
    case 10:
    case 11:
        if (bit(word, 15))
            return decode_branch(cpu, word);
        decode_immediate(cpu, word);
        return cpu->out->flow == FLOW_NEXT;
    case 12:
        return decode_access(cpu, word);
    case 13:
        return decode_registers(cpu, word);
    default:
        aarch32_coprocessor(cpu, word);
        return true;
    }
}

bool thumb_decode(struct span code, uint64_t address, struct instruction *out)
{
    struct cursor cursor = cursor_little_endian(code);
    const uint32_t first = cursor_u16(&cursor);
    const bool is_long = first >= 0xe800;
    const uint32_t second = is_long ? cursor_u16(&cursor) : 0;
    if (cursor.failed)
        return false;
    const struct aarch32 cpu = {out, (uint32_t)address + 4, ISA_THUMB};
    out->size = is_long ? 4 : 2;
    out->keeps_flags = true;
    return is_long ? decode_long(&cpu, first << 16 | second) : decode_short(&cpu, first);
}
