#include "unwind/analysis/lookback.h"

#include "unwind/analysis/explorer.h"

enum {
    MAX_PREFIX_RUN = 256,
    DIRECT_X86_CALL = 5,
    LONGEST_X86_CALL = 7, /* without prefixes, which a shorter reading leaves out */
    IT_BLOCK_LENGTH = 4,
    EPILOGUE_REACH = 8,
    CONSTANT_REACH = 6,
    POP_REACH = 48, /* a tail call's arguments may be set up after its epilogue has begun */
    SWITCH_REACH = 6,
    X86_ADD_SIZE = 3,
};

/* A halfword that cannot begin a 32-bit instruction ends an instruction. Those after it pair up. */
static bool is_thumb_boundary(const struct code *code, uint64_t address)
{
    uint64_t run = 0, halfword;
    while (run < MAX_PREFIX_RUN && code_read(code, address - 2 * (run + 1), 2, &halfword) &&
           halfword >= FIRST_WIDE_THUMB_PREFIX)
        run++;
    return run % 2 == 0;
}

static bool decode_ending_at(const struct code *code, struct position end, unsigned size,
                             struct instruction *instruction)
{
    return code_decode(code, (struct position){end.address - size, end.isa}, instruction) &&
           instruction->size == size;
}

bool step_back(const struct code *code, struct position *at, struct instruction *instruction)
{
    if (at->isa == ISA_X86_64)
        return false;
    const unsigned size = at->isa == ISA_THUMB && is_thumb_boundary(code, at->address - 2) ? 2 : 4;
    if (!decode_ending_at(code, *at, size, instruction))
        return false;
    at->address -= size;
    return true;
}

static bool is_call_ending_at(const struct code *code, struct position end, unsigned size,
                              struct instruction *call)
{
    return decode_ending_at(code, end, size, call) && is_call(call);
}

bool find_call_before(const struct code *code, struct position return_address, struct instruction *call)
{
    if (return_address.isa != ISA_X86_64)
        return return_address.address % (return_address.isa == ISA_THUMB ? 2 : 4) == 0 &&
               (is_call_ending_at(code, return_address, 4, call) ||
                is_call_ending_at(code, return_address, 2, call));
    if (is_call_ending_at(code, return_address, DIRECT_X86_CALL, call))
        return true;
    for (unsigned size = 2; size <= LONGEST_X86_CALL; size++)
        if (is_call_ending_at(code, return_address, size, call))
            return true;
    return false;
}

uint8_t find_it_state(const struct code *code, struct position at)
{
    struct instruction instruction;
    for (int passed = 0;
         at.isa == ISA_THUMB && passed < IT_BLOCK_LENGTH && step_back(code, &at, &instruction); passed++) {
        uint8_t state = instruction.it_state;
        if (!state)
            continue;
        while (passed--)
            state = it_state_advance(state);
        return state;
    }
    return 0;
}

bool follows_epilogue(const struct code *code, struct position at)
{
    struct instruction instruction;
    for (int passed = 0;
         passed < EPILOGUE_REACH && step_back(code, &at, &instruction) && instruction.flow == FLOW_NEXT;
         passed++) {
        const int32_t change = sp_change(code, &instruction);
        if (change)
            return change > 0;
        const uint32_t written = written_registers(&instruction);
        if (register_in(written, code->architecture->sp) && register_in(written, code->architecture->lr))
            return true; /* both are loaded from an APCS frame */
    }
    return false;
}

/* The last instruction in the straight run before `at` to write a register, if it loads that from the stack.
 */
static bool find_pop(const struct code *code, struct position at, unsigned number, struct instruction *pop)
{
    for (int passed = 0; passed < POP_REACH && step_back(code, &at, pop) && !ends_block(pop) && !is_call(pop);
         passed++) {
        if (!register_in(written_registers(pop), number))
            continue;
        struct machine machine;
        machine_init(&machine, code->architecture);
        machine_execute(&machine, code, pop);
        return pop->condition == CONDITION_ALWAYS && machine.registers[number].kind == VALUE_LOADED &&
               machine.registers[number].base == code->architecture->sp;
    }
    return false;
}

bool has_been_popped(const struct code *code, struct position at, unsigned number)
{
    struct instruction pop;
    return find_pop(code, at, number, &pop);
}

/* NO_REGISTER unless the instruction jumps to the address in a register. */
static unsigned jump_register(const struct instruction *jump)
{
    return (jump->flow == FLOW_JUMP_INDIRECT || jump->flow == FLOW_RETURN) && jump->effect_count == 1 &&
                   jump->effects[0].operation == OP_ADD_CONSTANT
               ? jump->effects[0].base
               : NO_REGISTER;
}

bool is_return_by_jump(const struct code *code, struct position at, const struct instruction *jump)
{
    struct instruction pop;
    return at.isa == ISA_THUMB && jump_register(jump) < GENERAL_REGISTERS &&
           find_pop(code, at, jump_register(jump), &pop) && sp_change(code, &pop) > 0 &&
           !has_been_popped(code, at, code->architecture->lr);
}

bool is_marked_tail_call(const struct code *code, struct position at, const struct instruction *jump)
{
    const unsigned number = jump_register(jump);
    struct instruction before;
    const struct effect *move = &before.effects[0];
    return code->architecture->return_restores_lr &&
           register_in(code->architecture->veneer_registers, number) && step_back(code, &at, &before) &&
           before.effect_count == 1 && move->value == number && move->operation == OP_ADD_CONSTANT &&
           !move->constant;
}

bool is_switch(const struct code *code, struct position at, const struct instruction *jump)
{
    const unsigned number = jump_register(jump);
    if (number >= GENERAL_REGISTERS || register_in(code->architecture->veneer_registers, number))
        return false;
    struct instruction before;
    bool found = at.isa == ISA_X86_64 && decode_ending_at(code, at, X86_ADD_SIZE, &before);
    for (int passed = 0;
         !found && passed < SWITCH_REACH && step_back(code, &at, &before) && before.flow == FLOW_NEXT;
         passed++)
        found = register_in(written_registers(&before), number);
    return found && before.effect_count == 1 && before.effects[0].operation == OP_ADD &&
           before.effects[0].value == number;
}

void recall_registers(const struct code *code, struct position at, bool with_constants,
                      struct machine *machine)
{
    const struct architecture *architecture = code->architecture;
    if (!with_constants && !architecture->has_register_sets)
        return;
    struct instruction before[CONSTANT_REACH];
    size_t count = 0;
    while (count < CONSTANT_REACH && step_back(code, &at, &before[count]) &&
           before[count].flow == FLOW_NEXT && before[count].condition == CONDITION_ALWAYS)
        count++;
    struct machine past;
    machine_init(&past, code->architecture);
    while (count)
        machine_execute(&past, code, &before[--count]);
    const int32_t sp_moved = machine_sp_change(&past, architecture);
    const bool knows_sp = value_is_based_on(past.registers[architecture->sp], architecture->sp);
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        const struct value value = past.registers[number];
        if (with_constants && value_is_based_on(value, REGISTER_ZERO))
            machine->registers[number] = value;
        else if (knows_sp && value_equals(value, value_initial(architecture->sp)) &&
                 register_in(architecture->frame_bases & ~architecture->callee_saved, number))
            machine->registers[number] = value_add(code, value, -(int64_t)sp_moved);
    }
}
