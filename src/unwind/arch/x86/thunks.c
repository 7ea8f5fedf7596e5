#include "unwind/arch/x86/thunks.h"

enum {
    RET_OPCODE = 0xc3,
    INT3_OPCODE = 0xcc,
    CALL_SIZE = 5,
    PAUSE_SIZE = 2,
    MAX_BODY_SIZE = 5, /* before its ret */
    MAX_TRAP_SIZE = 32,
};

static const uint8_t trap_code[] = {0xf3, 0x90, 0x0f, 0xae, 0xe8}; /* pause; lfence */

static bool decode_at(const struct code *code, uint64_t address, struct instruction *instruction)
{
    return code_decode(code, (struct position){address, code->architecture->isa}, instruction);
}

/* Compilers write both instructions; hand-written thunks have either, or int3. */
static bool is_trap(const struct code *code, uint64_t address)
{
    const struct span bytes = code_from(code, address), both = {trap_code, sizeof trap_code};
    return span_starts_with(bytes, span_slice(both, 0, PAUSE_SIZE)) ||
           span_starts_with(bytes, span_from(both, PAUSE_SIZE)) ||
           (bytes.size && bytes.data[0] == INT3_OPCODE);
}

static bool read_body(const struct code *code, struct thunk *thunk)
{
    const unsigned sp = code->architecture->sp;
    struct instruction first, last;
    if (!decode_at(code, thunk->body, &first) || first.effect_count != 1 || first.effects[0].base != sp)
        return false;
    const struct effect *effect = &first.effects[0];
    const bool replaces =
        effect->operation == OP_STORE && !effect->constant && effect->value < GENERAL_REGISTERS;
    thunk->target = replaces ? effect->value : NO_REGISTER;
    thunk->last = thunk->body + first.size;
    if (!(replaces || sp_change(code, &first) == code->architecture->word_size) ||
        !decode_at(code, thunk->last, &last))
        return false;
    thunk->end = thunk->last + last.size;
    return last.flow == FLOW_RETURN;
}

bool find_thunk(const struct code *code, uint64_t address, struct thunk *thunk)
{
    struct instruction call, next;
    if (!isa_may_start_direct_call(code->architecture->isa, code_from(code, address)) ||
        !decode_at(code, address, &call))
        return false;
    /* lld's PLT entries share the trap and the body of the header. */
    uint64_t trap = address + CALL_SIZE;
    if (call.target < address && decode_at(code, trap, &next) && next.flow == FLOW_JUMP)
        trap = next.target;
    *thunk = (struct thunk){.start = address, .body = call.target};
    return thunk->body - trap <= MAX_TRAP_SIZE && is_trap(code, trap) && read_body(code, thunk);
}

bool find_thunk_around(const struct code *code, uint64_t address, struct thunk *thunk)
{
    const struct span ahead = code_from(code, address);
    if (!ahead.size || !memchr(ahead.data, RET_OPCODE, MIN(ahead.size, MAX_BODY_SIZE + 1)))
        return false;
    for (uint64_t back = CALL_SIZE; back <= CALL_SIZE + MAX_TRAP_SIZE + MAX_BODY_SIZE; back++)
        if (find_thunk(code, address - back, thunk) && (address == thunk->body || address == thunk->last))
            return true;
    return false;
}

bool has_thunk_between(const struct code *code, uint64_t start, uint64_t end)
{
    const struct span bytes = span_slice(code_from(code, start), 0, end - start);
    return bytes.size && memmem(bytes.data, bytes.size, trap_code, sizeof trap_code);
}

void x86_collapse_thunk(struct explorer *explorer)
{
    struct instruction *instruction = &explorer->instruction;
    struct thunk thunk;
    if (instruction->flow != FLOW_CALL || !find_thunk(explorer->code, explorer->path.at.address, &thunk))
        return;
    if (thunk.target == NO_REGISTER) {
        decode_at(explorer->code, thunk.last, instruction);
        return;
    }
    instruction->flow = FLOW_JUMP_INDIRECT;
    instruction->effect_count = 1;
    instruction->effects[0] = (struct effect){OP_ADD_CONSTANT, REGISTER_TARGET, (uint8_t)thunk.target, 0, 0};
}
