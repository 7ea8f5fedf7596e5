#include "unwind/runtimes/libc_clone.h"

#include "unwind/analysis/lookback.h"
#include "unwind/analysis/straight_run.h"

enum {
    THREAD_ENTRY_REACH = 10,
    THREAD_FORK_REACH = 3,
    MAX_CLONE_SIZE = 64, /* from its system call to the end of the new thread's part */
};

/* musl for 32-bit ARM does without blx: it calls a "bx r5". */
static bool calls_through_pointer(const struct code *code, const struct instruction *call)
{
    struct instruction first;
    return call->flow == FLOW_CALL_INDIRECT ||
           (call->flow == FLOW_CALL &&
            code_decode(code, (struct position){call->target, call->target_isa}, &first) &&
            first.flow == FLOW_JUMP_INDIRECT && jump_register(&first) != NO_REGISTER);
}

/* The part of clone() that calls a new thread's function and then exits. Gives where it ends, or zero. */
static uint64_t find_end_of_thread_entry(const struct code *code, struct position at)
{
    struct straight_run run;
    const struct instruction *instruction = &run.instruction;
    bool has_called = false;
    straight_run_start(&run, code, at);
    while (run.count < THREAD_ENTRY_REACH && straight_run_next(&run)) {
        if (instruction->flow == FLOW_SYSTEM_CALL)
            return has_called && machine_is_exiting(&run.machine, code->architecture)
                       ? run.at.address + instruction->size
                       : 0;
        const bool calls = calls_through_pointer(code, instruction);
        if ((instruction->flow != FLOW_NEXT && !calls) || sp_change(code, instruction) < 0)
            return 0;
        has_called |= calls;
    }
    return 0;
}

/* For code that follows a system call at `at`. */
static enum clone_part part_after_system_call(const struct code *code, struct position at, uint64_t address)
{
    struct instruction instruction;
    for (int passed = 0; passed < THREAD_FORK_REACH && code_decode(code, at, &instruction); passed++) {
        at.address += instruction.size;
        if (instruction.flow == FLOW_NEXT && !written_registers(&instruction))
            continue;
        if (instruction.flow != FLOW_JUMP || instruction.condition == CONDITION_ALWAYS)
            break;
        const uint64_t arms[] = {instruction.target, at.address};
        for (size_t i = 0; i < COUNT_OF(arms); i++) {
            const uint64_t end = find_end_of_thread_entry(code, (struct position){arms[i], at.isa});
            if (end)
                return address < at.address                   ? IN_BOTH_THREADS
                       : address >= arms[i] && address <= end ? IN_NEW_THREAD
                                                              : NOT_IN_CLONE;
        }
    }
    return NOT_IN_CLONE;
}

enum clone_part find_clone_part(const struct code *code, struct position at)
{
    const struct span system_call = isa_system_call(at.isa);
    const uint64_t reach = MIN(at.address - code->address, MAX_CLONE_SIZE + system_call.size);
    struct span before = span_slice(code_from(code, at.address - reach), 0, reach);
    enum clone_part part = NOT_IN_CLONE;
    for (const uint8_t *found;
         part == NOT_IN_CLONE && before.size &&
         (found = memmem(before.data, before.size, system_call.data, system_call.size));) {
        before = span_from(before, (uint64_t)(found - before.data) + system_call.size);
        if (before.size % isa_alignment(at.isa) == 0)
            part =
                part_after_system_call(code, (struct position){at.address - before.size, at.isa}, at.address);
    }
    return part;
}
