#include "unwind/arch/riscv64/millicode.h"

#include "unwind/analysis/lookback.h"

enum {
    MAX_INSTRUCTIONS = 600, /* runtime.duffcopy has 513 */
};

bool run_millicode(const struct code *code, struct position at, struct machine *machine)
{
    const uint32_t links = code->architecture->millicode_links;
    machine_init(machine, code->architecture);
    struct instruction instruction;
    for (int count = 0; count < MAX_INSTRUCTIONS && code_decode_alone(code, at, &instruction); count++) {
        if (written_registers(&instruction) & links)
            return false;
        if (instruction.flow != FLOW_NEXT && !(instruction.flow == FLOW_JUMP && ends_block(&instruction)))
            return register_in(links, jump_register(&instruction));
        machine_execute(machine, code, &instruction);
        at.address = instruction.flow == FLOW_JUMP ? instruction.target : at.address + instruction.size;
    }
    return false;
}

static void add_effect(struct instruction *instruction, enum operation operation, unsigned value,
                       unsigned base, int64_t constant)
{
    if (instruction->effect_count < MAX_EFFECTS)
        instruction->effects[instruction->effect_count++] =
            (struct effect){(uint8_t)operation, (uint8_t)value, (uint8_t)base, 0, constant};
}

static void summarise(const struct machine *machine, const struct architecture *architecture,
                      struct instruction *call)
{
    const unsigned sp = architecture->sp;
    const int32_t change = machine_sp_change(machine, architecture);
    call->flow = FLOW_NEXT;
    call->is_inlined_call = true;
    call->effect_count = 0;
    call->clobbered = architecture->millicode_links;
    if (change)
        add_effect(call, OP_ADD_CONSTANT, sp, sp, change);
    for (size_t i = 0; i < machine->slot_count; i++) {
        const struct slot *slot = &machine->slots[i];
        if (slot->address.base == sp && slot->address.offset >= change &&
            value_equals(slot->content, value_initial(slot->content.base)))
            add_effect(call, OP_STORE, slot->content.base, sp, (int64_t)slot->address.offset - change);
    }
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (!value_equals(machine->registers[number], value_initial(number)) && !(number == sp && change))
            call->clobbered |= REGISTER_BIT(number);
}

void inline_millicode(const struct code *code, struct instruction *instruction)
{
    if (instruction->flow == FLOW_NEXT ||
        !(written_registers(instruction) & code->architecture->millicode_links))
        return;
    struct machine machine;
    if (instruction->flow == FLOW_JUMP &&
        run_millicode(code, (struct position){instruction->target, ISA_RISCV64}, &machine))
        summarise(&machine, code->architecture, instruction);
    else
        instruction->flow = instruction->flow == FLOW_JUMP ? FLOW_CALL : FLOW_CALL_INDIRECT;
}
