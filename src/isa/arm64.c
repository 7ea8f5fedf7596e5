/* A64, in the groups of the Arm Architecture Reference Manual's encoding index. */
#include "isa/decoder.h"

enum {
    X16 = 16,
    LR = 30,
    SP = 31,
};

/* Number 31 is sp in some operands and the zero register in the others. */
static unsigned or_zero(unsigned number)
{
    return number == 31 ? REGISTER_ZERO : number;
}

static unsigned rd(uint32_t word)
{
    return bits(word, 4, 0);
}

static unsigned rn(uint32_t word)
{
    return bits(word, 9, 5);
}

static unsigned rm(uint32_t word)
{
    return bits(word, 20, 16);
}

static bool is_wide(uint32_t word)
{
    return bit(word, 31);
}

static int64_t signed_field(uint32_t word, unsigned high, unsigned low)
{
    return sign_extend(bits(word, high, low), high - low + 1);
}

static void set_constant(struct instruction *out, uint32_t word, unsigned destination, uint64_t value)
{
    if (destination != REGISTER_ZERO)
        emit_constant(out, destination, is_wide(word) ? value : (uint32_t)value);
}

/* A run of ones, rotated within an element that repeats. Zero if the encoding is reserved. */
static uint64_t logical_immediate(uint32_t word)
{
    const uint32_t sizes = bits(word, 22, 22) << 6 | (~bits(word, 15, 10) & 63);
    if (sizes < 2)
        return 0;
    const unsigned size = 1U << (31 - __builtin_clz(sizes));
    const unsigned ones = (bits(word, 15, 10) & (size - 1)) + 1, rotation = bits(word, 21, 16) & (size - 1);
    if (ones == size)
        return 0;
    uint64_t value = (UINT64_C(1) << ones) - 1;
    for (unsigned width = size; width < 64; width *= 2)
        value |= value << width;
    return value >> rotation | value << (-rotation & 63);
}

static bool decode_move_wide(uint32_t word, struct instruction *out)
{
    const unsigned shift = bits(word, 22, 21) * 16, operation = bits(word, 30, 29);
    const uint64_t value = (uint64_t)bits(word, 20, 5) << shift;
    if (operation == 1 || (!is_wide(word) && shift >= 32))
        return false;
    if (operation != 3)
        set_constant(out, word, or_zero(rd(word)), operation == 0 ? ~value : value);
    else if (rd(word) != 31)
        emit(out, OP_INSERT_16, rd(word), rd(word), shift, bits(word, 20, 5));
    return true;
}

static bool decode_data_immediate(uint32_t word, uint64_t address, struct instruction *out)
{
    switch (bits(word, 25, 23)) {
    case 0:
    case 1: { /* adr, adrp */
        const uint64_t offset = (uint64_t)signed_field(word, 23, 5) << 2 | bits(word, 30, 29);
        if (rd(word) != 31)
            emit_constant(out, rd(word),
                          bit(word, 31) ? (address & ~UINT64_C(0xfff)) + (offset << 12) : address + offset);
        return true;
    }
    case 2: { /* add, sub */
        const unsigned destination = bit(word, 29) ? or_zero(rd(word)) : rd(word);
        const int64_t value = (int64_t)bits(word, 21, 10) << (bit(word, 22) ? 12 : 0);
        if (is_wide(word) && destination != REGISTER_ZERO)
            emit_add(out, destination, rn(word), bit(word, 30) ? -value : value);
        else
            clobber(out, destination);
        return true;
    }
    case 3: /* addg, subg; min, max */
        clobber(out, bit(word, 22) ? or_zero(rd(word)) : rd(word));
        return true;
    case 4: { /* and, orr, eor, ands */
        const uint64_t value = logical_immediate(word);
        if (bits(word, 30, 29) == 1 && rn(word) == 31)
            set_constant(out, word, rd(word), value);
        else
            clobber(out, bits(word, 30, 29) == 3 ? or_zero(rd(word)) : rd(word));
        return value != 0;
    }
    case 5:
        return decode_move_wide(word, out);
    default: /* bit fields, extr */
        clobber(out, or_zero(rd(word)));
        return true;
    }
}

static void decode_add_register(uint32_t word, struct instruction *out)
{
    const bool is_extended = bit(word, 21);
    const unsigned destination = is_extended && !bit(word, 29) ? rd(word) : or_zero(rd(word));
    const bool shifts_left = is_extended ? bits(word, 14, 13) == 3 : bits(word, 23, 22) == 0;
    if (is_wide(word) && shifts_left && destination != REGISTER_ZERO)
        emit(out, bit(word, 30) ? OP_SUBTRACT : OP_ADD, destination,
             is_extended ? rn(word) : or_zero(rn(word)), or_zero(rm(word)),
             is_extended ? bits(word, 12, 10) : bits(word, 15, 10));
    else if (is_wide(word) && is_extended && !bit(word, 30) && destination != REGISTER_ZERO)
        emit(out, OP_ADD, destination, rn(word), REGISTER_UNKNOWN, 0);
    else
        clobber(out, destination);
}

static void decode_data_register(uint32_t word, struct instruction *out)
{
    const bool sets_only_flags = (word & 0x1fe00000) == 0x1a400000 ||                       /* ccmp, ccmn */
                                 ((word & 0x1fe00000) == 0x1a000000 && bits(word, 15, 10)); /* rmif, setf */
    const bool signs_pointer = (word & 0xffff8000) == 0xdac10000;
    if ((word & 0x1f000000) == 0x0b000000)
        decode_add_register(word, out);
    else if ((word & 0xffe0ffe0) == 0xaa0003e0 && rd(word) != 31) /* mov */
        emit_add(out, rd(word), or_zero(rm(word)), 0);
    else if ((word & 0xffffffe0) == 0x2a1f03e0) /* mov from wzr */
        set_constant(out, word, or_zero(rd(word)), 0);
    else if ((word & 0xffe0fc00) == 0x9ac01000 || (word & 0xbfe0e000) == 0x9a002000) /* irg; addpt, subpt */
        clobber(out, rd(word));
    else if (!sets_only_flags && !signs_pointer)
        clobber(out, or_zero(rd(word)));
}

static void decode_hint(unsigned number, struct instruction *out)
{
    enum {
        NOP = 0,
        PACIASP = 25,
        PACIBSP = 27,
        BTI_C = 34,
        BTI_JC = 38,
        CHKFEAT = 40
    };
    out->is_padding = number == NOP;
    out->is_landing = number == PACIASP || number == PACIBSP || number == BTI_C || number == BTI_JC;
    if (number == CHKFEAT)
        clobber(out, X16);
}

static bool decode_exception(uint32_t word, struct instruction *out)
{
    if ((word & 0xffe0001c) == 0xd4000000 && bits(word, 1, 0)) { /* svc, hvc, smc */
        out->flow = FLOW_SYSTEM_CALL;
        clobber(out, 0);
        return true;
    }
    out->flow = FLOW_TRAP;
    return (word & 0xffe0001f) == 0xd4200000 || (word & 0xffe0001f) == 0xd4400000; /* brk, hlt */
}

static bool decode_branch_register(uint32_t word, struct instruction *out)
{
    if (rm(word) != 31)
        return false;
    switch (bits(word, 24, 21)) {
    case 0:
    case 8:
        branch_to_register(out, FLOW_JUMP_INDIRECT, or_zero(rn(word)));
        return true;
    case 1:
    case 9:
        branch_to_register(out, FLOW_CALL_INDIRECT, or_zero(rn(word)));
        return true;
    case 2:
        branch_to_register(out, FLOW_RETURN, bit(word, 11) ? LR : or_zero(rn(word)));
        return true;
    case 4: /* eret */
        out->flow = FLOW_TRAP;
        return true;
    default:
        return false;
    }
}

static bool decode_branch(uint32_t word, uint64_t address, struct instruction *out)
{
    int64_t distance;
    out->flow = FLOW_JUMP;
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        distance = signed_field(word, 25, 0);
        if (bit(word, 31))
            out->flow = FLOW_CALL;
    } else if ((word & 0x7c000000) == 0x34000000) { /* cbz, tbz */
        distance = signed_field(word, bit(word, 25) ? 18 : 23, 5);
        out->condition = CONDITION_OTHER;
    } else if ((word & 0xff000000) == 0x54000000) {
        distance = signed_field(word, 23, 5);
        if (bits(word, 3, 0) < CONDITION_ALWAYS)
            out->condition = CONDITION_OTHER;
    } else {
        return false;
    }
    out->target = address + (uint64_t)distance * 4;
    return true;
}

static bool decode_control(uint32_t word, uint64_t address, struct instruction *out)
{
    if ((word & 0xfe000000) == 0xd6000000)
        return decode_branch_register(word, out);
    if ((word & 0xff000000) == 0xd4000000)
        return decode_exception(word, out);
    if ((word & 0xffc00000) != 0xd5000000)
        return decode_branch(word, address, out);
    if ((word & 0xfffff01f) == 0xd503201f)
        decode_hint(bits(word, 11, 5), out);
    else if (bit(word, 21)) /* mrs, sysl */
        clobber(out, or_zero(rd(word)));
    return true;
}

/* Adds a general register of any width to a transfer. */
static void transfer_register(struct instruction *out, struct transfer *transfer, unsigned number,
                              bool is_word)
{
    if (is_word)
        transfer->registers[transfer->count++] = (uint8_t)or_zero(number);
    else if (transfer->is_load)
        clobber(out, or_zero(number));
    else if (!transfer->count)
        transfer->registers[transfer->count++] = REGISTER_UNKNOWN;
}

static bool decode_pair(uint32_t word, struct instruction *out)
{
    static const enum indexing indexings[] = {INDEX_OFFSET, INDEX_AFTER, INDEX_OFFSET, INDEX_BEFORE};
    const unsigned size = bits(word, 31, 30);
    const bool is_vector = bit(word, 26), is_load = bit(word, 22);
    const bool stores_tag = !is_vector && size == 1 && !is_load;
    const int scale = is_vector ? 4 << size : stores_tag ? 16 : size == 2 ? 8 : 4;

    struct transfer transfer = {.is_load = is_load, .word_size = 8, .base = (uint8_t)rn(word)};
    transfer_index(&transfer, indexings[bits(word, 24, 23)], signed_field(word, 21, 15) * scale);
    if (!is_vector) {
        transfer_register(out, &transfer, rd(word), scale >= 8);
        transfer_register(out, &transfer, bits(word, 14, 10), scale >= 8);
    }
    emit_transfer(out, &transfer);
    return size != 3;
}

static void decode_single(uint32_t word, struct instruction *out)
{
    static const enum indexing indexings[] = {INDEX_OFFSET, INDEX_AFTER, INDEX_OFFSET, INDEX_BEFORE};
    const unsigned size = bits(word, 31, 30), operation = bits(word, 23, 22);
    struct transfer transfer = {.is_load = operation != 0, .word_size = 8, .base = (uint8_t)rn(word)};
    if (bit(word, 24)) {
        transfer.offset = (int64_t)bits(word, 21, 10) << size;
    } else if (!bit(word, 21)) {
        transfer_index(&transfer, indexings[bits(word, 11, 10)], signed_field(word, 20, 12));
    } else if (bits(word, 11, 10) == 2) {
        transfer.base = REGISTER_UNKNOWN;
    } else { /* atomic operations; ldraa, ldrab */
        clobber(out, or_zero(rd(word)));
        if (bits(word, 11, 10) == 3)
            clobber(out, rn(word));
        return;
    }
    const bool prefetches = size == 3 && operation == 2;
    if (!bit(word, 26) && !prefetches)
        transfer_register(out, &transfer, rd(word), size == 3);
    emit_transfer(out, &transfer);
}

static void decode_exclusive(uint32_t word, struct instruction *out)
{
    const bool is_ordered = bit(word, 23), is_load = bit(word, 22), is_pair = bit(word, 21);
    if (is_pair && (is_ordered || !bit(word, 31))) { /* cas, casp */
        clobber(out, or_zero(rm(word)));
        if (!is_ordered)
            clobber(out, or_zero(rm(word) | 1));
    } else if (is_load) {
        clobber(out, or_zero(rd(word)));
        if (is_pair)
            clobber(out, or_zero(bits(word, 14, 10)));
    } else if (!is_ordered) {
        clobber(out, or_zero(rm(word)));
    }
}

/* ld1 to ld4 and st1 to st4, with write-back. */
static void decode_structures(uint32_t word, struct instruction *out)
{
    static const uint8_t register_counts[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    if (rm(word) != 31) {
        emit(out, OP_ADD, rn(word), rn(word), rm(word), 0);
    } else if (!bit(word, 24)) {
        emit_add(out, rn(word), rn(word), register_counts[bits(word, 15, 12)] * (bit(word, 30) ? 16 : 8));
    } else {
        const unsigned lanes = (bits(word, 13, 13) << 1 | bits(word, 21, 21)) + 1, scale = bits(word, 15, 14);
        const unsigned size = scale == 3 ? bits(word, 11, 10) : scale + (scale == 2 && bit(word, 10));
        emit_add(out, rn(word), rn(word), lanes << size);
    }
}

static void decode_memory_extension(uint32_t word, struct instruction *out)
{
    if ((word & 0xff200000) == 0xd9200000) { /* memory tags */
        if (bit(word, 10))
            emit_add(out, rn(word), rn(word), signed_field(word, 20, 12) * 16);
        else if (!bit(word, 11) && bit(word, 22))
            clobber(out, or_zero(rd(word)));
    } else if (bits(word, 11, 10) == 1) { /* cpy, set */
        clobber(out, or_zero(rd(word)));
        clobber(out, or_zero(rn(word)));
        if (bits(word, 23, 22) != 3)
            clobber(out, or_zero(rm(word)));
    } else if (!bit(word, 26) && !bit(word, 21) &&
               bits(word, 11, 10) == 2) { /* ldiapp, stilp; ldapr and stlr with write-back */
        if (bit(word, 22))
            clobber(out, or_zero(rd(word)));
        if (bits(word, 23, 22) == 1)
            clobber(out, or_zero(rm(word)));
        if (!bits(word, 15, 12))
            clobber(out, rn(word));
    } else if (!bit(word, 26) && bit(word, 21)) { /* ldclrp, ldsetp, swpp */
        clobber(out, or_zero(rd(word)));
        clobber(out, or_zero(rm(word)));
    } else if (!bit(word, 26) && bits(word, 23, 22)) { /* ldapur */
        clobber(out, or_zero(rd(word)));
    }
}

static bool decode_memory(uint32_t word, uint64_t address, struct instruction *out)
{
    switch (bits(word, 29, 28)) {
    case 0:
        if (!bit(word, 26))
            decode_exclusive(word, out);
        else if (bit(word, 23))
            decode_structures(word, out);
        return bit(word, 26) ? !bit(word, 31) : !bit(word, 24);
    case 1:
        if (bit(word, 24))
            decode_memory_extension(word, out);
        else if (bits(word, 31, 24) == 0x58 && rd(word) != 31)
            emit_load(out, rd(word), REGISTER_ZERO,
                      (int64_t)(address + (uint64_t)signed_field(word, 23, 5) * 4));
        else if (!bit(word, 26) && bits(word, 31, 30) != 3)
            clobber(out, or_zero(rd(word)));
        return true;
    case 2:
        return decode_pair(word, out);
    default:
        decode_single(word, out);
        return true;
    }
}

static bool vector_writes_general(uint32_t word)
{
    const unsigned operation = bits(word, 18, 16);
    if ((word & 0x5f20fc00) == 0x1e200000) /* conversions and fmov */
        return operation != 2 && operation != 3 && operation != 7;
    if ((word & 0x5f200000) == 0x1e000000) /* fixed-point conversions */
        return operation < 2;
    return (word & 0xbfe0ec00) == 0x0e002c00; /* smov, umov */
}

static void decode_scalable(uint32_t word, struct instruction *out)
{
    if ((word & 0xffa0f000) == 0x04205000) /* addvl, addpl */
        clobber(out, rd(word));
    else if ((word & 0xfffff000) == 0x04bf5000 || /* rdvl */
             (word & 0xff20e000) == 0x0420e000 || /* cnt, inc, dec */
             (word & 0xff3ee000) == 0x0520a000 || /* lasta, lastb */
             (word & 0xff3ee000) == 0x0530a000 || /* clasta, clastb */
             (word & 0xff3fc000) == 0x25208000 || /* cntp */
             (word & 0xff38f800) == 0x25288800)   /* incp, decp */
        clobber(out, or_zero(rd(word)));
}

bool arm64_decode(struct span code, uint64_t address, struct instruction *out)
{
    struct cursor cursor = cursor_little_endian(code);
    const uint32_t word = cursor_u32(&cursor);
    if (cursor.failed)
        return false;
    out->size = 4;

    switch (bits(word, 28, 25)) {
    case 0: /* udf; the matrix extension */
        if (!bit(word, 31))
            out->flow = FLOW_TRAP;
        return bit(word, 31) || word <= 0xffff;
    case 1:
    case 3:
        return false;
    case 2:
        decode_scalable(word, out);
        return true;
    case 8:
    case 9:
        return decode_data_immediate(word, address, out);
    case 10:
    case 11:
        return decode_control(word, address, out);
    case 5:
    case 13:
        decode_data_register(word, out);
        return true;
    case 7:
    case 15:
        if (vector_writes_general(word))
            clobber(out, or_zero(rd(word)));
        return true;
    default:
        return decode_memory(word, address, out);
    }
}
