/* What x86-64 instructions do, and those of i386 that are the same. */
#include "isa/decoder.h"
#include "isa/x86_encoding.h"

/* What each opcode writes, sixteen to a row, where no function below knows better:
 *   E  ModRM's register or memory operand     G  its other register     X  both     (e, g, x: a byte of it)
 *   a  rax     c  rcx     d  rdx     D  rax and rdx     s  the string registers     V  VEX's extra operand */
static const char primary_writes[16][17] = {
    "eEgGaa..eEgGaa..", "eEgGaa..eEgGaa..", "eEgGaa..eEgGaa..", "eEgGaa..........",
    "................", "................", "...G.....G.Gssss", "................",
    "......xXeEgGEG..", "........ad.....a", "aa..ssss..ssssss", "eeeeeeeeEEEEEEEE",
    "eE....eE........", "eEeE...a........", "ccc.aa......aa..", "..............e.",
};

static const char escaped_writes[16][17] = {
    "E.GG............", "................", "EE..............", ".DDD............",
    "GGGGGGGGGGGGGGGG", "G...............", "................", "................",
    "................", "eeeeeeeeeeeeeeee", "....EE.....EEE.G", "eEGEGGGGG..EGGGG",
    "xX.E.G..EEEEEEEE", ".......G........", "................", "................",
};

static unsigned reg(const struct x86_encoding *in)
{
    return x86_dwarf_register(in->reg);
}

static unsigned rm(const struct x86_encoding *in)
{
    return x86_dwarf_register(in->rm);
}

/* In a group, ModRM's register field picks the operation. */
static unsigned group_member(const struct x86_encoding *in)
{
    return in->reg & 7;
}

static unsigned memory_base(const struct x86_encoding *in)
{
    return in->index == REGISTER_ZERO ? in->base : REGISTER_UNKNOWN;
}

/* Without REX, the byte registers 4 to 7 are ah, ch, dh and bh. */
static void clobber_part(const struct x86_encoding *in, unsigned number, bool is_byte,
                         struct instruction *out)
{
    clobber(out, x86_dwarf_register(is_byte && !in->has_rex ? number & 3 : number));
}

static void clobber_rm(const struct x86_encoding *in, bool is_byte, struct instruction *out)
{
    if (in->is_memory)
        emit_store(out, REGISTER_UNKNOWN, memory_base(in), in->displacement);
    else
        clobber_part(in, in->rm, is_byte, out);
}

static void clobber_written(const struct x86_encoding *in, char written, struct instruction *out)
{
    switch (written) {
    case 'X':
    case 'x':
        clobber_part(in, in->reg, written == 'x', out);
        clobber_rm(in, written == 'x', out);
        break;
    case 'E':
    case 'e':
        clobber_rm(in, written == 'e', out);
        break;
    case 'G':
    case 'g':
        clobber_part(in, in->reg, written == 'g', out);
        break;
    case 'V':
        clobber_part(in, in->vvvv, false, out);
        break;
    case 'a':
        clobber(out, RAX);
        break;
    case 'c':
        clobber(out, RCX);
        break;
    case 'd':
        clobber(out, RDX);
        break;
    case 'D':
        out->clobbered |= 1 << RAX | 1 << RDX;
        break;
    case 's':
        out->clobbered |= 1 << RAX | 1 << RCX | 1 << RSI | 1 << RDI;
        break;
    default:
        break;
    }
}

static void read_rm(const struct x86_encoding *in, unsigned destination, struct instruction *out)
{
    if (in->is_memory)
        emit_load(out, destination, memory_base(in), in->displacement);
    else
        emit_add(out, destination, rm(in), 0);
}

static void write_rm(const struct x86_encoding *in, unsigned source, struct instruction *out)
{
    if (in->is_memory)
        emit_store(out, source, memory_base(in), in->displacement);
    else
        emit_add(out, rm(in), source, 0);
}

static int stack_slot_size(const struct x86_encoding *in)
{
    return in->is_halved && !in->is_wide ? 2 : in->word_size;
}

static void push(const struct x86_encoding *in, unsigned source, struct instruction *out)
{
    const int size = stack_slot_size(in);
    struct transfer transfer = {
        .word_size = in->word_size, .count = 1, .base = RSP, .offset = -size, .step = -size};
    transfer.registers[0] = (uint8_t)(size == in->word_size ? source : REGISTER_UNKNOWN);
    emit_transfer(out, &transfer);
}

static void pop(const struct x86_encoding *in, unsigned destination, struct instruction *out)
{
    const int size = stack_slot_size(in);
    emit_load(out, destination, size == in->word_size ? RSP : REGISTER_UNKNOWN, 0);
    if (destination != RSP)
        emit_add(out, RSP, RSP, size);
}

static void branch(const struct x86_encoding *in, uint64_t address, enum flow flow, unsigned condition,
                   struct instruction *out)
{
    out->flow = (uint8_t)flow;
    out->condition = (uint8_t)condition;
    out->target = address + in->size + (uint64_t)in->immediate;
}

static void system_call(struct instruction *out)
{
    out->flow = FLOW_SYSTEM_CALL;
    out->clobbered = 1 << RAX | 1 << RCX | 1 << R11;
}

static void decode_immediate_arithmetic(const struct x86_encoding *in, struct instruction *out)
{
    enum {
        ADD = 0,
        OR = 1,
        SUB = 5,
        XOR = 6,
        CMP = 7
    };
    const unsigned operation = group_member(in);
    const bool adds = operation == ADD || operation == SUB;
    /* Stack probes and fences touch a word, even the return address, without changing it. */
    const bool only_touches =
        in->is_memory && !in->immediate && (adds || operation == OR || operation == XOR);
    if (adds && in->is_wide && !in->is_memory && in->opcode != 0x80)
        emit_add(out, rm(in), rm(in), operation == ADD ? in->immediate : -in->immediate);
    else if (operation != CMP && !only_touches)
        clobber_rm(in, in->opcode == 0x80, out);
}

static void decode_unary(const struct x86_encoding *in, struct instruction *out)
{
    enum {
        NOT = 2,
        MUL = 4
    };
    const bool is_byte = in->opcode == 0xf6;
    if (group_member(in) >= MUL)
        clobber_written(in, is_byte ? 'a' : 'D', out);
    else if (group_member(in) >= NOT)
        clobber_rm(in, is_byte, out);
}

static bool decode_indirect(const struct x86_encoding *in, struct instruction *out)
{
    enum {
        INC,
        DEC,
        CALL,
        FAR_CALL,
        JUMP,
        FAR_JUMP,
        PUSH
    };
    switch (group_member(in)) {
    case INC:
    case DEC:
        clobber_rm(in, false, out);
        return true;
    case CALL:
        read_rm(in, REGISTER_TARGET, out);
        out->flow = FLOW_CALL_INDIRECT;
        return true;
    case JUMP:
        read_rm(in, REGISTER_TARGET, out);
        out->flow = in->is_untracked ? FLOW_JUMP_TABLE : FLOW_JUMP_INDIRECT;
        return true;
    case FAR_CALL:
    case FAR_JUMP:
        branch_to_register(out, group_member(in) == FAR_CALL ? FLOW_CALL_INDIRECT : FLOW_JUMP_INDIRECT,
                           REGISTER_UNKNOWN);
        return in->is_memory;
    case PUSH:
        read_rm(in, REGISTER_SCRATCH, out);
        push(in, REGISTER_SCRATCH, out);
        return true;
    default:
        return false;
    }
}

static bool describe_lea(const struct x86_encoding *in, struct instruction *out)
{
    if (!in->is_wide || !in->is_memory)
        return false;
    if (in->index != REGISTER_ZERO)
        emit(out, OP_ADD, reg(in), in->base, in->index, in->scale);
    emit_add(out, reg(in), in->index != REGISTER_ZERO ? reg(in) : in->base, in->displacement);
    return true;
}

static bool describe_constant(const struct x86_encoding *in, struct instruction *out)
{
    if (!in->is_wide && (in->is_halved || in->is_memory))
        return false;
    emit_constant(out, in->is_memory ? REGISTER_SCRATCH : rm(in),
                  in->is_wide ? (uint64_t)in->immediate : (uint32_t)in->immediate);
    if (in->is_memory)
        write_rm(in, REGISTER_SCRATCH, out);
    return true;
}

/* add, sub and xor of two registers. */
static bool describe_arithmetic(const struct x86_encoding *in, struct instruction *out)
{
    enum {
        ADD = 0,
        XOR = 6
    };
    const unsigned operation = in->opcode >> 3;
    const unsigned destination = in->opcode & 2 ? reg(in) : rm(in),
                   source = in->opcode & 2 ? rm(in) : reg(in);
    if (in->is_memory || in->is_halved)
        return false;
    if (operation != ADD && source == destination)
        emit_constant(out, destination, 0);
    else if (operation != XOR && in->is_wide)
        emit(out, operation == ADD ? OP_ADD : OP_SUBTRACT, destination, destination, source, 0);
    return out->effect_count != 0;
}

/* Gives the effects of moves and simple arithmetic, or returns false. */
static bool describe_data(const struct x86_encoding *in, struct instruction *out)
{
    switch (in->opcode) {
    case 0x01:
    case 0x03:
    case 0x29:
    case 0x2b:
    case 0x31:
    case 0x33:
        return describe_arithmetic(in, out);
    case 0x05:
    case 0x2d:
        if (in->is_wide)
            emit_add(out, RAX, RAX, in->opcode == 0x05 ? in->immediate : -in->immediate);
        return in->is_wide;
    case 0x89:
        if (in->is_wide)
            write_rm(in, reg(in), out);
        return in->is_wide;
    case 0x8b:
        if (in->is_wide)
            read_rm(in, reg(in), out);
        return in->is_wide;
    case 0x8d:
        return describe_lea(in, out);
    case 0xb0: /* musl's clone() numbers its system calls so */
        emit(out, OP_INSERT_8, rm(in), rm(in), 0, (uint8_t)in->immediate);
        return true;
    default:
        return (in->opcode == 0xc7 || (in->opcode & 0xf8) == 0xb8) && describe_constant(in, out);
    }
}

/* Gives the effects of all that implies the stack pointer, or returns false. */
static bool describe_stack(const struct x86_encoding *in, struct instruction *out)
{
    switch (in->opcode >> 4 == 5 ? in->opcode & 0xf8 : in->opcode) {
    case 0x50:
        push(in, rm(in), out);
        return true;
    case 0x58:
        pop(in, rm(in), out);
        return true;
    case 0x68:
    case 0x6a:
        emit_constant(out, REGISTER_SCRATCH, (uint64_t)in->immediate);
        push(in, REGISTER_SCRATCH, out);
        return true;
    case 0x8f:
        pop(in, REGISTER_SCRATCH, out);
        write_rm(in, REGISTER_SCRATCH, out);
        return true;
    case 0x9c:
        push(in, REGISTER_UNKNOWN, out);
        return true;
    case 0x9d:
        pop(in, REGISTER_SCRATCH, out);
        return true;
    case 0xc2:
    case 0xc3:
        emit_load(out, REGISTER_TARGET, RSP, 0);
        emit_add(out, RSP, RSP, in->word_size + (uint16_t)in->immediate);
        out->flow = FLOW_RETURN;
        return true;
    case 0xc8: /* enter, which no compiler nests */
        push(in, RBP, out);
        emit_add(out, RBP, RSP, 0);
        emit_add(out, RSP, RSP, -(int64_t)(uint16_t)in->immediate);
        return true;
    case 0xc9: /* leave */
        emit_add(out, RSP, RBP, 0);
        pop(in, RBP, out);
        return true;
    default:
        return false;
    }
}

static void decode_primary_rest(const struct x86_encoding *in, uint64_t address, struct instruction *out)
{
    const uint8_t opcode = in->opcode;
    if (opcode >> 4 == 7 || (opcode & 0xfc) == 0xe0)
        branch(in, address, FLOW_JUMP, CONDITION_OTHER, out);
    if (opcode == 0x90 && rm(in) == RAX)
        out->is_padding = !in->repeat;
    else if ((opcode & 0xf8) == 0x90) /* xchg */
        out->clobbered = 1U << RAX | 1U << rm(in);
    else if (opcode == 0xdf && !in->is_memory && group_member(in) == 4) /* fnstsw */
        clobber(out, RAX);
    else if (!describe_stack(in, out) && !describe_data(in, out))
        clobber_written(in, primary_writes[opcode >> 4][opcode & 15], out);
}

static bool decode_primary(const struct x86_encoding *in, uint64_t address, struct instruction *out)
{
    switch (in->opcode) {
    case 0x80:
    case 0x81:
    case 0x83:
        decode_immediate_arithmetic(in, out);
        return true;
    case 0xc6:
    case 0xc7:
    case 0x8f:
        if (!group_member(in))
            break;
        clobber(out, RAX); /* xabort, xbegin */
        if (in->opcode == 0xc7)
            branch(in, address, FLOW_JUMP, CONDITION_OTHER, out);
        return in->opcode != 0x8f && group_member(in) == 7 && !in->is_memory;
    case 0xca: /* far returns */
    case 0xcb:
    case 0xcf:
    case 0xcc: /* int3, int1, hlt */
    case 0xf1:
    case 0xf4:
        out->flow = FLOW_TRAP;
        return true;
    case 0xcd:
        system_call(out);
        return true;
    case 0xe8:
    case 0xe9:
    case 0xeb:
        branch(in, address, in->opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP, CONDITION_ALWAYS, out);
        return true;
    case 0xf6:
    case 0xf7:
        decode_unary(in, out);
        return true;
    case 0xff:
        return decode_indirect(in, out);
    default:
        break;
    }
    decode_primary_rest(in, address, out);
    return true;
}

/* The opcodes of the map 0F whose meaning hangs on a prefix or on ModRM. */
static char escaped_written(const struct x86_encoding *in)
{
    const unsigned member = group_member(in);
    switch (in->opcode) {
    case 0x1e: /* rdssp */
        return in->repeat == 0xf3 && !in->is_memory && member == 1 ? 'E' : '.';
    case 0x2c: /* conversions to integers */
    case 0x2d:
    case 0x78:
    case 0x79:
        return in->repeat && (in->opcode < 0x78 || in->is_evex) ? 'G' : '.';
    case 0x7e: /* movd, movq */
        return in->repeat ? '.' : 'E';
    case 0xae: /* rdfsbase, rdgsbase */
        return in->repeat == 0xf3 && !in->is_memory && member < 2 ? 'E' : '.';
    case 0xba: /* bts, btr, btc */
        return member > 4 ? 'E' : '.';
    case 0xc7: /* cmpxchg16b; rdrand */
        return (char)(!in->is_memory ? 'E' : member == 1 ? 'D' : '.');
    default:
        if (in->is_vex) /* kmov, movmsk, pextrw, pmovmskb */
            return in->opcode == 0x93 || in->opcode == 0x50 || in->opcode == 0xc5 || in->opcode == 0xd7 ? 'G'
                                                                                                        : '.';
        return escaped_writes[in->opcode >> 4][in->opcode & 15];
    }
}

static void decode_escaped(const struct x86_encoding *in, uint64_t address, struct instruction *out)
{
    switch (in->opcode >> 4 == 8 ? 0x80 : in->opcode) {
    case 0x01: /* xgetbv, rdtscp, rdpkru */
        if (!in->is_memory)
            clobber_written(in, group_member(in) == 4 ? 'E' : 'D', out);
        clobber(out, RCX);
        return;
    case 0x05:
    case 0x34:
        system_call(out);
        return;
    case 0x07: /* sysret, sysexit */
    case 0x35:
    case 0x0b: /* ud2, ud1, ud0 */
    case 0xb9:
    case 0xff:
        out->flow = FLOW_TRAP;
        return;
    case 0x1e:
        out->is_landing =
            in->repeat == 0xf3 && !in->is_memory && in->reg == 7 && in->rm == (in->word_size == 8 ? 2 : 3);
        break;
    case 0x1f:
        out->is_padding = true;
        return;
    case 0x80:
        branch(in, address, FLOW_JUMP, CONDITION_OTHER, out);
        return;
    case 0xa0: /* push and pop of fs and gs */
    case 0xa8:
        push(in, REGISTER_UNKNOWN, out);
        return;
    case 0xa1:
    case 0xa9:
        pop(in, REGISTER_SCRATCH, out);
        return;
    case 0xa2: /* cpuid */
        out->clobbered = 1 << RAX | 1 << RBX | 1 << RCX | 1 << RDX;
        return;
    case 0xb0: /* cmpxchg */
    case 0xb1:
        clobber(out, RAX);
        break;
    default:
        break;
    }
    clobber_written(in, escaped_written(in), out);
}

/* The maps of three-byte opcodes, which are nearly all for vectors. */
static char extension_written(const struct x86_encoding *in)
{
    const uint8_t opcode = in->opcode;
    if (in->map == MAP_0F3A) { /* extractions; string comparisons; rorx */
        if ((opcode & 0xfc) == 0x14)
            return 'E';
        return (char)((opcode & 0xfd) == 0x61 ? 'c' : opcode == 0xf0 && in->is_vex ? 'G' : '.');
    }
    if (in->map != MAP_0F38)
        return '.';
    if (in->is_vex) /* bit manipulation; cmpccxadd */
        return (char)(opcode == 0xf3 ? 'V' : opcode >= 0xe0 ? 'G' : '.');
    /* movbe, crc32, adcx, adox */
    return opcode == 0xf0 || (opcode == 0xf1 && in->repeat) || opcode == 0xf6 ? 'G' : '.';
}

bool x86_describe(const struct x86_encoding *in, uint64_t address, struct instruction *out)
{
    out->size = in->size;
    if (in->map == MAP_PRIMARY)
        return decode_primary(in, address, out);
    if (in->map == MAP_0F && !in->is_vex)
        decode_escaped(in, address, out);
    else if (in->map == MAP_0F || in->map == MAP_HALF_PRECISION)
        clobber_written(in, escaped_written(in), out);
    else
        clobber_written(in, extension_written(in), out);
    if (in->is_vex && in->map == MAP_0F38 && in->opcode == 0xf6) /* mulx */
        clobber_written(in, 'V', out);
    return true;
}

bool x86_64_decode(struct span code, uint64_t address, struct instruction *out)
{
    struct x86_encoding in;
    return x86_encoding_read(code, address, 8, &in) && x86_describe(&in, address, out);
}
