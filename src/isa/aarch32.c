#include "isa/aarch32.h"

/* The register to name in an effect that reads `number`. */
static unsigned source(const struct aarch32 *cpu, unsigned number)
{
    if (number != PC)
        return number;
    emit_constant(cpu->out, REGISTER_SCRATCH, cpu->pc);
    return REGISTER_SCRATCH;
}

static unsigned destination(const struct aarch32 *cpu, unsigned number)
{
    if (number != PC)
        return number;
    cpu->out->flow = FLOW_JUMP_INDIRECT;
    return REGISTER_TARGET;
}

void aarch32_clobber(const struct aarch32 *cpu, unsigned number)
{
    if (number == PC)
        branch_to_register(cpu->out, FLOW_JUMP_INDIRECT, REGISTER_UNKNOWN);
    else
        clobber(cpu->out, number);
}

void aarch32_alu_immediate(const struct aarch32 *cpu, enum alu alu, unsigned rd, unsigned rn, uint32_t value)
{
    if (alu == ALU_ADD || alu == ALU_SUBTRACT) {
        const uint32_t addend = alu == ALU_ADD ? value : -value;
        if (rn == PC)
            emit_constant(cpu->out, destination(cpu, rd), (uint32_t)((cpu->pc & ~3U) + addend));
        else
            emit_add(cpu->out, destination(cpu, rd), rn, sign_extend(addend, 32));
    } else if (alu == ALU_MOVE || alu == ALU_MOVE_NOT) {
        emit_constant(cpu->out, destination(cpu, rd), alu == ALU_MOVE ? value : ~value);
    } else if (alu == ALU_OTHER) {
        aarch32_clobber(cpu, rd);
    }
}

void aarch32_alu_register(const struct aarch32 *cpu, enum alu alu, unsigned rd, unsigned rn, unsigned rm,
                          int shift)
{
    struct instruction *out = cpu->out;
    if (alu == ALU_COMPARE)
        return;
    if (shift < 0 || alu == ALU_OTHER || alu == ALU_MOVE_NOT) {
        aarch32_clobber(cpu, rd);
    } else if (alu == ALU_MOVE && !shift) {
        emit_add(out, destination(cpu, rd), rm == PC ? REGISTER_ZERO : rm, rm == PC ? cpu->pc : 0);
        if (rd == PC && rm == LR)
            out->flow = FLOW_RETURN;
    } else {
        const unsigned base = alu == ALU_MOVE ? REGISTER_ZERO : source(cpu, rn), other = source(cpu, rm);
        emit(out, alu == ALU_SUBTRACT ? OP_SUBTRACT : OP_ADD, destination(cpu, rd), base, other, shift);
    }
    /* Linkers' veneers leave for another function by adding ip to pc. */
    const bool is_veneer = !shift && ((rn == PC && rm == IP) || (rn == IP && rm == PC));
    if (rd == PC && alu == ALU_ADD && !is_veneer)
        out->flow = FLOW_JUMP_TABLE;
}

void aarch32_move_half(const struct aarch32 *cpu, unsigned rd, uint32_t value, bool top)
{
    if (rd == PC)
        aarch32_clobber(cpu, rd);
    else if (top)
        emit(cpu->out, OP_INSERT_16, rd, rd, 16, value);
    else
        emit_constant(cpu->out, rd, value);
}

static void transfer_word(const struct aarch32 *cpu, struct transfer *transfer, unsigned number)
{
    transfer->registers[transfer->count++] =
        (uint8_t)(transfer->is_load ? destination(cpu, number) : source(cpu, number));
}

static struct transfer locate(const struct aarch32 *cpu, const struct access *access)
{
    struct transfer transfer = {.is_load = access->is_load, .word_size = 4, .base = (uint8_t)access->base};
    if (access->is_indexed) {
        transfer.base = REGISTER_UNKNOWN;
        if (access->indexing != INDEX_OFFSET && access->base != PC)
            clobber(cpu->out, access->base);
    } else if (access->base == PC) {
        transfer.base = REGISTER_ZERO;
        transfer.offset = (uint32_t)((cpu->pc & ~3U) + (uint32_t)access->offset);
    } else {
        transfer_index(&transfer, access->indexing, access->offset);
    }
    return transfer;
}

void aarch32_access(const struct aarch32 *cpu, const struct access *access)
{
    struct transfer transfer = locate(cpu, access);
    if (access->width != WIDTH_NARROW)
        transfer_word(cpu, &transfer, access->first);
    else if (!access->is_load)
        transfer.registers[transfer.count++] = REGISTER_UNKNOWN;
    else if (access->first != PC) /* else a preload */
        clobber(cpu->out, access->first);
    if (access->width == WIDTH_PAIR)
        transfer_word(cpu, &transfer, access->second);
    emit_transfer(cpu->out, &transfer);

    if (cpu->out->flow == FLOW_JUMP_INDIRECT && access->is_indexed)
        cpu->out->flow = FLOW_JUMP_TABLE;
    else if (cpu->out->flow == FLOW_JUMP_INDIRECT && access->base == SP)
        cpu->out->flow = FLOW_RETURN;
}

bool aarch32_multiple(const struct aarch32 *cpu, uint32_t word)
{
    const bool before = bit(word, 24), ascends = bit(word, 23);
    const unsigned base = bits(word, 19, 16);
    if (base == PC || !bits(word, 15, 0))
        return false;

    struct transfer transfer = {.is_load = bit(word, 20), .word_size = 4, .base = (uint8_t)base};
    for (uint32_t list = bits(word, 15, 0); list; list &= list - 1)
        transfer_word(cpu, &transfer, (unsigned)__builtin_ctz(list));
    const int size = 4 * transfer.count;
    transfer.offset = (ascends ? 0 : -size) + (before == ascends ? 4 : 0);
    if (bit(word, 21))
        transfer.step = ascends ? size : -size;
    emit_transfer(cpu->out, &transfer);

    const bool from_frame = base == SP || base == (cpu->isa == ISA_THUMB ? THUMB_FP : ARM_FP);
    if (cpu->out->flow == FLOW_JUMP_INDIRECT && from_frame)
        cpu->out->flow = FLOW_RETURN;
    return true;
}

void aarch32_branch(const struct aarch32 *cpu, enum flow flow, int64_t distance, enum isa isa)
{
    cpu->out->flow = (uint8_t)flow;
    cpu->out->target = (uint32_t)((isa == ISA_ARM ? cpu->pc & ~3U : cpu->pc) + (uint32_t)distance);
    cpu->out->target_isa = (uint8_t)isa;
    cpu->out->keeps_flags = flow != FLOW_CALL;
}

void aarch32_exchange(const struct aarch32 *cpu, unsigned rm, bool links)
{
    if (rm == PC)
        aarch32_branch(cpu, links ? FLOW_CALL : FLOW_JUMP, 0, ISA_ARM);
    else
        branch_to_register(cpu->out,
                           links      ? FLOW_CALL_INDIRECT
                           : rm == LR ? FLOW_RETURN
                                      : FLOW_JUMP_INDIRECT,
                           rm);
    cpu->out->keeps_flags = !links;
}

void aarch32_system_call(const struct aarch32 *cpu)
{
    cpu->out->flow = FLOW_SYSTEM_CALL;
    cpu->out->keeps_flags = false;
    clobber(cpu->out, 0);
}

void aarch32_coprocessor(const struct aarch32 *cpu, uint32_t word)
{
    const unsigned rn = bits(word, 19, 16), rt = bits(word, 15, 12);
    const bool reads = bit(word, 20);
    if (bits(word, 27, 21) == 0x62) { /* two registers, to or from */
        if (reads) {
            aarch32_clobber(cpu, rt);
            aarch32_clobber(cpu, rn);
        }
    } else if (bits(word, 27, 25) == 6) { /* vldm, vstm, vpush, vpop; with condition 15, vector arithmetic */
        const bool is_arithmetic = bits(word, 31, 28) == 15 && bit(word, 11);
        if (bit(word, 21) && rn != PC && !is_arithmetic)
            emit_add(cpu->out, rn, rn, signed_offset(bit(word, 23), bits(word, 7, 0) * 4));
    } else if (bits(word, 27, 24) == 14 && bit(word, 4) && reads && bits(word, 31, 28) != 15) {
        if (rt == PC)
            cpu->out->keeps_flags = false;
        else
            clobber(cpu->out, rt);
    }
}

static unsigned structures_size(uint32_t word)
{
    static const uint8_t register_counts[16] = {4, 4, 4, 4, 3, 3, 3, 1, 2, 2, 2};
    if (!bit(word, 23))
        return register_counts[bits(word, 11, 8)] * 8U;
    const unsigned scale = bits(word, 11, 10) == 3 ? MIN(bits(word, 7, 6), 2) : bits(word, 11, 10);
    return (bits(word, 9, 8) + 1) << scale;
}

void aarch32_structures(const struct aarch32 *cpu, uint32_t word)
{
    const unsigned rn = bits(word, 19, 16), rm = bits(word, 3, 0);
    if (rn == PC || rm == PC)
        return;
    if (rm == SP)
        emit_add(cpu->out, rn, rn, structures_size(word));
    else
        emit(cpu->out, OP_ADD, rn, rn, rm, 0);
}
