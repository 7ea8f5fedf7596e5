#include "unwind/analysis/lookback.h"

#include "unwind/analysis/hooks.h"

enum {
    EPILOGUE_REACH = 8,
    CONSTANT_REACH = 6,
    POP_REACH = 48, /* a tail call's arguments may be set up after its epilogue has begun */
    SWITCH_REACH = 6,
};

bool decode_ending_at(const struct code *code, struct position end, unsigned size,
                      struct instruction *instruction)
{
    return code_decode(code, (struct position){end.address - size, end.isa}, instruction) &&
           instruction->size == size;
}

bool can_step_back(const struct code *code)
{
    return code->architecture->analysis->size_before != NULL;
}

bool step_back(const struct code *code, struct position *at, struct instruction *instruction)
{
    if (!can_step_back(code) ||
        !decode_ending_at(code, *at, code->architecture->analysis->size_before(code, *at), instruction))
        return false;
    at->address -= instruction->size;
    return true;
}

bool find_call_before(const struct code *code, struct position return_address, struct instruction *call)
{
    if (return_address.address % isa_alignment(return_address.isa))
        return false;
    for (const uint8_t *size = code->architecture->call_sizes; *size; size++)
        if (decode_ending_at(code, return_address, *size, call) && is_any_call(call))
            return true;
    return false;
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
            return true; /* both are loaded from the frame */
    }
    return false;
}

bool find_pop(const struct code *code, struct position at, unsigned number, struct instruction *pop)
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

unsigned jump_register(const struct instruction *jump)
{
    return (jump->flow == FLOW_JUMP_INDIRECT || jump->flow == FLOW_RETURN) && jump->effect_count == 1 &&
                   jump->effects[0].operation == OP_ADD_CONSTANT
               ? jump->effects[0].base
               : NO_REGISTER;
}

bool is_jump_to_sum(const struct code *code, const struct instruction *jump, const struct instruction *before)
{
    const unsigned number = jump_register(jump);
    return number < GENERAL_REGISTERS && !register_in(code->architecture->veneer_registers, number) &&
           before->effect_count == 1 && before->effects[0].operation == OP_ADD &&
           before->effects[0].value == number;
}

bool follows_sum(const struct code *code, struct position at, const struct instruction *jump)
{
    const unsigned number = jump_register(jump);
    struct instruction before;
    for (int passed = 0; number != NO_REGISTER && passed < SWITCH_REACH && step_back(code, &at, &before) &&
                         before.flow == FLOW_NEXT;
         passed++)
        if (register_in(written_registers(&before), number))
            return is_jump_to_sum(code, jump, &before);
    return false;
}

void recall_registers(const struct code *code, struct position at, bool with_constants,
                      struct machine *machine)
{
    const struct architecture *architecture = code->architecture;
    const uint32_t copies_of_sp =
        architecture->frame_bases & ~architecture->callee_saved & ~REGISTER_BIT(architecture->sp);
    if (!with_constants && !copies_of_sp)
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
                 register_in(copies_of_sp, number))
            machine->registers[number] = value_add(code, value, -(int64_t)sp_moved);
    }
}
