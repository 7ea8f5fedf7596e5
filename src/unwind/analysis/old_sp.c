#include "unwind/analysis/old_sp.h"

#include "unwind/analysis/lookback.h"

enum {
    COPY_REACH = 4096,
};

/* Whether the register was last written from sp. Code that changes to another stack gets its sp otherwise. */
static bool holds_copy_of_sp(const struct code *code, struct position at, unsigned number)
{
    struct instruction before;
    for (int passed = 0; passed < COPY_REACH && step_back(code, &at, &before); passed++)
        if (register_in(written_registers(&before), number))
            return before.effect_count == 1 && before.effects[0].operation == OP_ADD_CONSTANT &&
                   before.effects[0].base == code->architecture->sp;
    return false;
}

static bool uses_sp(const struct architecture *architecture, const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++)
        if (instruction->effects[i].base == architecture->sp)
            return true;
    return instruction->flow == FLOW_RETURN && jump_register(instruction) != architecture->lr;
}

static void set_old_sp(struct machine *machine, const struct architecture *architecture,
                       enum location_kind kind, unsigned base, int32_t offset)
{
    machine->old_sp = (struct location){(uint16_t)kind, (uint16_t)base, 0};
    machine->highest_sp = machine->registers[architecture->sp] =
        (struct value){VALUE_SUM, REGISTER_OLD_SP, 0, offset};
}

/* "add sp, sp, r7", in FFmpeg's transforms and x264's deblocking filters. */
static bool adds_register_to_sp(const struct explorer *explorer)
{
    const unsigned sp = explorer->code->architecture->sp;
    const struct value *registers = explorer->path.machine.registers;
    const struct effect *effect = &explorer->instruction.effects[0];
    return explorer->instruction.effect_count == 1 && effect->operation == OP_ADD && effect->value == sp &&
           effect->base == sp && !effect->constant && value_is_based_on(registers[sp], sp) &&
           effect->other < GENERAL_REGISTERS && effect->other != sp &&
           value_equals(registers[effect->other], value_initial(effect->other));
}

/* Then the path began before the prologue, and sp comes from an argument, as in a switch of stacks on i386.
 */
static bool has_pushed_frame_pointer(const struct machine *machine, const struct architecture *architecture)
{
    const struct slot *saved = machine_find_saved(machine, architecture->record.pointer);
    return saved && saved->address.base == architecture->sp && saved->address.offset < 0;
}

void execute_with_old_sp(struct explorer *explorer, struct position origin)
{
    const struct architecture *architecture = explorer->code->architecture;
    struct machine *machine = &explorer->path.machine;
    const struct value sp = machine->registers[architecture->sp];
    if (machine->old_sp.kind == LOCATION_UNDEFINED && uses_sp(architecture, &explorer->instruction)) {
        if (adds_register_to_sp(explorer)) {
            set_old_sp(machine, architecture, LOCATION_SP_PLUS_REGISTER,
                       explorer->instruction.effects[0].other, sp.offset);
            return;
        }
        /* "ldr sp, [sp, #76]", in OpenSSL's SHA-256 */
        if (sp.kind == VALUE_LOADED && sp.base == architecture->sp && sp.offset == (uint16_t)sp.offset &&
            !has_pushed_frame_pointer(machine, architecture))
            set_old_sp(machine, architecture, LOCATION_SAVED_SP, (unsigned)sp.offset, sp.added);
        /* "mov %rbp, %rsp; pop %rsp", in libjpeg-turbo's vector code */
        else if (sp.kind == VALUE_LOADED && sp.base == architecture->record.pointer && !sp.added &&
                 sp.offset == (int16_t)sp.offset)
            set_old_sp(machine, architecture, LOCATION_SAVED_SP_AT_FP, (unsigned)sp.offset, 0);
        /* "mov sp, r3", in libgcrypt's SHA-1 */
        else if (sp.kind == VALUE_SUM && sp.base < GENERAL_REGISTERS &&
                 !register_in(architecture->frame_bases, sp.base) &&
                 holds_copy_of_sp(explorer->code, origin, sp.base))
            set_old_sp(machine, architecture, LOCATION_VALUE, sp.base, sp.offset);
    }
    explorer_execute(explorer);
}

struct location old_sp_location(const struct machine *machine, struct value sum)
{
    return (struct location){machine->old_sp.kind, machine->old_sp.base, sum.offset};
}
