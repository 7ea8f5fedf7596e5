#include "unwind/runtimes/libc_starters.h"

#include "unwind/analysis/straight_run.h"

enum {
    MAX_STARTER_SIZE = 4096,
    SETJMP_BUDGET = 32,
    LEAST_SETJMP_STORES = 4,
};

/* A loop around the call may keep its number in another register. */
static bool may_be_system_call(const struct straight_run *run, uint8_t wanted)
{
    const unsigned usual = run->code->architecture->system_call_register;
    for (unsigned number = 0; run->instruction.flow == FLOW_SYSTEM_CALL && number < GENERAL_REGISTERS;
         number++)
        if (machine_holds(&run->machine, number, wanted) &&
            (number == usual || run->machine.registers[usual].kind == VALUE_UNKNOWN))
            return true;
    return false;
}

/* It stores its caller's registers elsewhere than on the stack. */
static bool is_setjmp(struct explorer *explorer, const struct code *code, struct position start)
{
    const struct architecture *architecture = code->architecture;
    int stores = 0;
    explorer_start(explorer, code, start, SETJMP_BUDGET);
    while (explorer_next(explorer) && !is_call(&explorer->instruction)) {
        for (size_t i = 0; i < explorer->instruction.effect_count; i++) {
            const struct effect *effect = &explorer->instruction.effects[i];
            stores +=
                effect->operation == OP_STORE && effect->base != architecture->sp &&
                register_in(architecture->callee_saved, effect->value) &&
                value_equals(explorer->path.machine.registers[effect->value], value_initial(effect->value));
        }
        explorer_execute(explorer);
        explorer_follow(explorer);
    }
    return stores >= LEAST_SETJMP_STORES;
}

bool is_libc_starter(struct explorer *explorer, const struct code *code, struct position start, uint64_t end)
{
    const struct architecture *architecture = code->architecture;
    bool exits = false, calls_pointer = false, prepares = false;
    struct straight_run run;
    straight_run_start(&run, code, start);
    while (end - start.address <= MAX_STARTER_SIZE && straight_run_next(&run) && run.at.address < end) {
        if (run.instruction.flow == FLOW_RETURN)
            return false;
        exits |= may_be_system_call(&run, architecture->thread_exit_call);
        prepares |= may_be_system_call(&run, architecture->signal_mask_call);
        calls_pointer |= run.instruction.flow == FLOW_CALL_INDIRECT;
    }
    if (!exits || !calls_pointer)
        return false;
    for (straight_run_start(&run, code, start); !prepares && straight_run_next(&run) && run.at.address < end;)
        prepares =
            run.instruction.flow == FLOW_CALL &&
            is_setjmp(explorer, code, (struct position){run.instruction.target, run.instruction.target_isa});
    return prepares;
}
