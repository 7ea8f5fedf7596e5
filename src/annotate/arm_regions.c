#include "annotate/arm_regions.h"

#include "unwind/analysis/code.h"

enum {
    WORDS_ASKED = 16,
};

/* What the instructions so far have shown of each later halfword. */
enum mark {
    MARK_NONE,
    MARK_DATA,
    MARK_ARM,
    MARK_THUMB,
};

struct sweep {
    struct code code; /* the function alone */
    uint8_t *marks;
};

static void mark(struct sweep *sweep, uint64_t address, uint64_t size, enum mark kind)
{
    for (uint64_t at = address - sweep->code.address; size && at < sweep->code.bytes.size; at += 2) {
        if (kind != MARK_DATA || !sweep->marks[at / 2])
            sweep->marks[at / 2] = (uint8_t)kind;
        size -= MIN(size, 2);
    }
}

static enum mark mark_at(const struct sweep *sweep, uint64_t address)
{
    const uint64_t at = address - sweep->code.address;
    return at < sweep->code.bytes.size ? (enum mark)sweep->marks[at / 2] : MARK_NONE;
}

/* The decoders describe no floating-point register, so vldr from pc is read here. */
static void mark_float_literal(struct sweep *sweep, struct position at)
{
    uint64_t word;
    if (!code_read(&sweep->code, at.address, 4, &word))
        return;
    word = at.isa == ISA_THUMB ? (word & 0xffff) << 16 | word >> 16 : word;
    const uint64_t pc = (at.address + (at.isa == ISA_THUMB ? 4 : 8)) & ~UINT64_C(3);
    if ((word & 0x0fbf0e00) == 0x0d9f0a00 && (at.isa == ISA_ARM || word >> 28 == 0xe))
        mark(sweep, pc + (word & 0xff) * 4, word & 0x100 ? 8 : 4, MARK_DATA);
}

/* The table of tbb or tbh ends where the first of its cases begins. */
static void mark_table(struct sweep *sweep, const struct instruction *jump)
{
    uint64_t end = UINT64_MAX, at = jump->target, entry;
    for (; at < end && code_read(&sweep->code, at, jump->table_entry_size, &entry);
         at += jump->table_entry_size) {
        if (jump->target + 2 * entry <= at) /* the padding of an odd number of bytes */
            break;
        end = MIN(end, jump->target + 2 * entry);
        mark(sweep, jump->target + 2 * entry, 1, MARK_THUMB);
    }
    mark(sweep, jump->target, at - jump->target, MARK_DATA);
}

static void mark_references(struct sweep *sweep, struct position at, const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->operation == OP_LOAD && effect->base == REGISTER_ZERO)
            mark(sweep, (uint32_t)effect->constant, 4, MARK_DATA);
    }
    if (instruction->size == 4)
        mark_float_literal(sweep, at);
    if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL)
        mark(sweep, instruction->target, 1, instruction->target_isa == ISA_THUMB ? MARK_THUMB : MARK_ARM);
    else if (instruction->flow == FLOW_JUMP_TABLE && instruction->table_entry_size)
        mark_table(sweep, instruction);
}

/* One word can mislead, most of all next to a function in the other set. */
static enum isa guess_state(const struct code *function, struct module *module)
{
    struct code around;
    if (!module || !code_init(&around, module, function->address))
        around = *function;
    int lead = 0;
    for (uint64_t at = 0; at < MIN(function->bytes.size, (size_t)4 * WORDS_ASKED); at += 4)
        lead += guess_isa(&around, function->address + at).likelier.isa == ISA_ARM ? 1 : -1;
    return lead > 0 ? ISA_ARM : ISA_THUMB;
}

static void enter(struct machine_code *code, uint64_t address, enum region_kind kind)
{
    if (!code->regions.count || code->regions.items[code->regions.count - 1].kind != kind)
        array_push(&code->regions, (struct region){address, kind});
}

void arm_find_regions(struct machine_code *code, struct module *module, enum arm_state state)
{
    struct sweep sweep = {{architecture_of(ARCH_ARM), code->bytes, .address = code->address},
                          allocate(code->bytes.size / 2 + 1, 1)};
    struct position at = {code->address, state == STATE_THUMB ? ISA_THUMB : ISA_ARM};
    if (state == STATE_UNKNOWN)
        at.isa = guess_state(&sweep.code, module);
    bool is_reached = true; /* by running on from the instruction before */
    while (at.address - code->address < code->bytes.size) {
        const enum mark known = mark_at(&sweep, at.address);
        if (known >= MARK_ARM) {
            at.isa = known == MARK_THUMB ? ISA_THUMB : ISA_ARM;
        } else if (known == MARK_DATA || (!is_reached && at.isa == ISA_ARM && is_literal(&sweep.code, at))) {
            enter(code, at.address, REGION_DATA);
            at.address += isa_alignment(at.isa);
            is_reached = false;
            continue;
        }
        enter(code, at.address, at.isa == ISA_THUMB ? REGION_THUMB : REGION_CODE);
        struct instruction instruction;
        const bool is_valid = code_decode(&sweep.code, at, &instruction);
        if (is_valid)
            mark_references(&sweep, at, &instruction);
        is_reached = is_valid && !ends_block(&instruction) && instruction.flow != FLOW_JUMP_TABLE;
        at.address += is_valid ? instruction.size : isa_alignment(at.isa);
    }
    free(sweep.marks);
}
