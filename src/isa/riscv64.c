/* What RV64GC's instructions do. The standard extensions for bits, vectors and conditions keep to its
 * formats, so that the major opcode tells which register they write. */
#include "isa/riscv64.h"

#include "base/cursor.h"
#include "isa/decoder.h"

enum {
    RA = 1,
    SP,
    A0 = 10,
    DOUBLEWORD = 3, /* as a width */
};

enum major_opcode {
    LOAD = 0x03,
    LOAD_FP = 0x07,
    MISC_MEM = 0x0f,
    OP_IMM = 0x13,
    AUIPC = 0x17,
    OP_IMM_32 = 0x1b,
    STORE = 0x23,
    STORE_FP = 0x27,
    AMO = 0x2f,
    OP = 0x33,
    LUI = 0x37,
    OP_32 = 0x3b,
    MADD = 0x43,
    MSUB = 0x47,
    NMSUB = 0x4b,
    NMADD = 0x4f,
    OP_FP = 0x53,
    OP_V = 0x57,
    BRANCH = 0x63,
    JALR = 0x67,
    JAL = 0x6f,
    SYSTEM = 0x73,
    OP_VE = 0x77,
};

static unsigned source(uint32_t number)
{
    return number ? number : REGISTER_ZERO;
}

static unsigned destination(uint32_t number)
{
    return number ? number : REGISTER_SCRATCH;
}

/* An immediate whose bits are scattered. `places` gives where the bits from `high` down go. */
static uint32_t gather(uint32_t word, unsigned high, const char *places)
{
    uint32_t value = 0;
    for (; *places; places++, high--)
        value |= (uint32_t)bit(word, high) << (*places <= '9' ? *places - '0' : *places - 'a' + 10);
    return value;
}

static void add_registers(struct instruction *out, uint32_t rd, uint32_t first, uint32_t second)
{
    if (first && second)
        emit(out, OP_ADD, destination(rd), first, second, 0);
    else
        emit_add(out, destination(rd), source(first | second), 0);
}

/* Only a link in ra makes a call. One in t0 is for millicode, and one in t1 for a PLT's lazy resolver. */
static void link(struct instruction *out, uint32_t rd, uint64_t address)
{
    if (rd == RA)
        out->flow = out->flow == FLOW_JUMP ? FLOW_CALL : FLOW_CALL_INDIRECT;
    else if (rd)
        emit_constant(out, rd, address + out->size);
}

static void jump(struct instruction *out, uint64_t target, unsigned condition)
{
    out->flow = FLOW_JUMP;
    out->condition = (uint8_t)condition;
    out->target = target;
}

static void jump_to_register(struct instruction *out, uint32_t rd, uint32_t rs, int64_t offset,
                             uint64_t address)
{
    out->flow = !rd && rs == RA && !offset ? FLOW_RETURN : FLOW_JUMP_INDIRECT;
    emit_add(out, REGISTER_TARGET, source(rs), offset);
    link(out, rd, address);
}

static void decode_system(uint32_t word, struct instruction *out)
{
    enum {
        ECALL = 0x73,
        EBREAK = 0x100073,
    };
    const uint32_t unimp = 0xc0001073;
    if (word == ECALL) {
        out->flow = FLOW_SYSTEM_CALL;
        clobber(out, A0);
    } else if (word == EBREAK || word == unimp) {
        out->flow = FLOW_TRAP;
    } else {
        clobber(out, destination(bits(word, 11, 7)));
    }
}

/* Comparisons, conversions and moves to an integer register; vsetvl and what gives a vector's scalar. */
static bool gives_integer(uint32_t word)
{
    const uint32_t operation = bits(word, 31, 27), format = bits(word, 14, 12);
    if (bits(word, 6, 0) == OP_FP)
        return operation == 0x14 || operation == 0x18 || operation == 0x1c;
    return format == 7 || (format == 2 && bits(word, 31, 26) == 0x10);
}

/* Gives the effects of moves and simple arithmetic, or returns false. */
static bool describe_data(uint32_t word, uint64_t address, struct instruction *out)
{
    const uint32_t rd = bits(word, 11, 7), rs1 = bits(word, 19, 15), rs2 = bits(word, 24, 20);
    const uint32_t major = bits(word, 6, 0), minor = bits(word, 14, 12), variant = bits(word, 31, 25);
    const int64_t immediate = sign_extend(word >> 20, 12), upper = sign_extend(word & ~0xfffU, 32);
    if (major == LUI || major == AUIPC)
        emit_constant(out, rd, (major == AUIPC ? address : 0) + (uint64_t)upper);
    else if (major == LOAD && minor == DOUBLEWORD)
        emit_load(out, rd, source(rs1), immediate);
    else if (!minor && (major == OP_IMM || (major == OP_IMM_32 && !rs1)))
        emit_add(out, rd, source(rs1), immediate);
    else if (major == OP_IMM && minor == 1 && variant < 2)
        emit(out, OP_ADD, rd, REGISTER_ZERO, source(rs1), immediate);
    else if (major == OP && !minor && !variant)
        add_registers(out, rd, rs1, rs2);
    else if (major == OP && !minor && variant == 0x20)
        emit(out, OP_SUBTRACT, rd, source(rs1), source(rs2), 0);
    return out->effect_count != 0;
}

static bool decode_wide(uint32_t word, uint64_t address, struct instruction *out)
{
    const uint32_t rd = bits(word, 11, 7), rs1 = bits(word, 19, 15), minor = bits(word, 14, 12);
    switch (bits(word, 6, 0)) {
    case LOAD:
    case OP_IMM:
    case AUIPC:
    case OP_IMM_32:
    case AMO:
    case OP:
    case LUI:
    case OP_32:
        out->is_padding = word == OP_IMM;
        out->is_landing = !rd && bits(word, 6, 0) == AUIPC; /* lpad */
        if (rd && !describe_data(word, address, out))
            clobber(out, rd);
        return true;
    case STORE:
        emit_store(out, minor == DOUBLEWORD ? source(bits(word, 24, 20)) : REGISTER_UNKNOWN, source(rs1),
                   sign_extend(bits(word, 31, 25) << 5 | rd, 12));
        return minor <= DOUBLEWORD;
    case OP_FP:
    case OP_V:
        if (gives_integer(word))
            clobber(out, destination(rd));
        return true;
    case BRANCH:
        jump(out,
             address + (uint64_t)sign_extend(gather(word, 31, "ca98765") | gather(word, 11, "4321b"), 13),
             CONDITION_OTHER);
        return minor >> 1 != 1;
    case JAL:
        jump(out, address + (uint64_t)sign_extend(gather(word, 31, "ka987654321bjihgfedc"), 21),
             CONDITION_ALWAYS);
        link(out, rd, address);
        return true;
    case JALR:
        jump_to_register(out, rd, rs1, sign_extend(word >> 20, 12), address);
        return !minor;
    case SYSTEM:
        decode_system(word, out);
        return true;
    case LOAD_FP:
    case STORE_FP:
    case MISC_MEM:
    case MADD:
    case MSUB:
    case NMSUB:
    case NMADD:
    case OP_VE:
        return true;
    default:
        return false;
    }
}

/* One of x8 to x15. */
static uint32_t common_register(uint32_t half, unsigned low)
{
    return 8 + bits(half, low + 2, low);
}

static uint32_t short_immediate(uint32_t half)
{
    return bits(half, 12, 12) << 5 | bits(half, 6, 2);
}

static bool decode_quadrant_0(uint32_t half, struct instruction *out)
{
    const uint32_t value = common_register(half, 2), base = common_register(half, 7);
    const uint32_t word_offset = gather(half, 12, "543") | gather(half, 6, "26"),
                   doubleword_offset = gather(half, 12, "543") | gather(half, 6, "76");
    switch (half >> 13) {
    case 0:
        if (!half)
            out->flow = FLOW_TRAP;
        else
            emit_add(out, value, SP, gather(half, 12, "54987623"));
        return !half || bits(half, 12, 5);
    case 2:
        clobber(out, value);
        return true;
    case 3:
        emit_load(out, value, base, doubleword_offset);
        return true;
    case 4: /* Zcb's bytes and halfwords */
        if (!bit(half, 11))
            clobber(out, value);
        return !bit(half, 12);
    case 6:
        emit_store(out, REGISTER_UNKNOWN, base, word_offset);
        return true;
    case 7:
        emit_store(out, value, base, doubleword_offset);
        return true;
    default:
        return true;
    }
}

static void decode_quadrant_1(uint32_t half, uint64_t address, struct instruction *out)
{
    const uint32_t rd = bits(half, 11, 7), common = common_register(half, 7);
    const int64_t immediate = sign_extend(short_immediate(half), 6);
    switch (half >> 13) {
    case 0:
        out->is_padding = !rd;
        if (rd)
            emit_add(out, rd, rd, immediate);
        break;
    case 1:
        clobber(out, destination(rd));
        break;
    case 2:
        emit_constant(out, destination(rd), (uint64_t)immediate);
        break;
    case 3:
        if (rd == SP)
            emit_add(out, SP, SP, sign_extend(gather(half, 12, "9") | gather(half, 6, "46875"), 10));
        else if (immediate) /* else Zcmop */
            emit_constant(out, destination(rd), (uint64_t)immediate << 12);
        break;
    case 4:
        if (bits(half, 12, 10) == 3 && !bits(half, 6, 5))
            emit(out, OP_SUBTRACT, common, common, common_register(half, 2), 0);
        else
            clobber(out, common);
        break;
    case 5:
        jump(out, address + (uint64_t)sign_extend(gather(half, 12, "b498a673215"), 12), CONDITION_ALWAYS);
        break;
    default:
        jump(out, address + (uint64_t)sign_extend(gather(half, 12, "843") | gather(half, 6, "76215"), 9),
             CONDITION_OTHER);
    }
}

static void decode_quadrant_2(uint32_t half, uint64_t address, struct instruction *out)
{
    const uint32_t rd = bits(half, 11, 7), rs2 = bits(half, 6, 2);
    switch (half >> 13) {
    case 0:
        emit(out, OP_ADD, destination(rd), REGISTER_ZERO, source(rd), short_immediate(half));
        break;
    case 2:
        clobber(out, destination(rd));
        break;
    case 3:
        emit_load(out, destination(rd), SP, gather(half, 12, "5") | gather(half, 6, "43876"));
        break;
    case 4:
        if (rs2)
            add_registers(out, rd, bit(half, 12) ? rd : 0, rs2);
        else if (rd)
            jump_to_register(out, bit(half, 12) ? RA : 0, rd, 0, address);
        else
            out->flow = FLOW_TRAP;
        break;
    case 6:
        emit_store(out, REGISTER_UNKNOWN, SP, gather(half, 12, "543276"));
        break;
    case 7:
        emit_store(out, source(rs2), SP, gather(half, 12, "543876"));
        break;
    default:
        break;
    }
}

static bool read_word(struct span code, uint8_t *size, uint32_t *word)
{
    struct cursor cursor = cursor_little_endian(code);
    *size = (uint8_t)(code.size ? riscv64_size(code.data[0]) : 2);
    *word = (uint32_t)cursor_unsigned(&cursor, *size);
    return !cursor.failed;
}

bool riscv64_decode(struct span code, uint64_t address, struct instruction *out)
{
    uint32_t word;
    if (!read_word(code, &out->size, &word))
        return false;
    switch (word & 3) {
    case 0:
        return decode_quadrant_0(word, out);
    case 1:
        decode_quadrant_1(word, address, out);
        return true;
    case 2:
        decode_quadrant_2(word, address, out);
        return true;
    default:
        return decode_wide(word, address, out);
    }
}

void riscv64_join(const struct instruction *first, struct span code, struct instruction *second)
{
    const struct effect *upper = &first->effects[0];
    uint8_t size;
    uint32_t word;
    if (first->flow != FLOW_NEXT || first->effect_count != 1 || upper->operation != OP_ADD_CONSTANT ||
        upper->base != REGISTER_ZERO || !read_word(code, &size, &word))
        return;
    const bool is_wide = size == 4;
    const uint32_t rd = bits(word, 11, 7), rs1 = is_wide ? bits(word, 19, 15) : rd;
    const uint64_t sum =
        (uint64_t)upper->constant +
        (uint64_t)(is_wide ? sign_extend(word >> 20, 12) : sign_extend(short_immediate(word), 6));
    if (rs1 != upper->value)
        return;
    if (is_wide && bits(word, 6, 0) == JALR) {
        second->flow = rd == RA ? FLOW_CALL : FLOW_JUMP;
        second->target = sum;
        second->effects[0] = second->effects[--second->effect_count];
    } else if (is_wide ? (word & 0x707f) == OP_IMM_32 : (word & 0xe003) == 0x2001) {
        second->clobbered = 0;
        emit_constant(second, destination(rd), (uint64_t)sign_extend((uint32_t)sum, 32));
    }
}
