#include "unwind/analysis/roots.h"

#include "unwind/analysis/straight_run.h"

#include <elf.h>

enum {
    MAX_ENTRY_SIZE = 256,
    MAX_PROGRAM_ENTRY_CALLS = 2, /* the C library, then abort() */
    THREAD_ENTRY_REACH = 10,
    THREAD_FORK_REACH = 3,
    MAX_STARTER_SIZE = 4096,
};

static struct position entry_point(const struct code *code)
{
    return position_of_pointer(code->architecture, code->image->entry);
}

bool is_entry_point(const struct code *code, uint64_t start)
{
    return start == entry_point(code).address &&
           (code->image->type == ET_EXEC || elf_find_segment(code->image, PT_INTERP));
}

bool is_program_entry(const struct code *code, uint64_t address)
{
    struct position at = entry_point(code);
    if (!at.address || address - at.address >= MAX_ENTRY_SIZE)
        return false;
    /* A true entry calls something, saves no return address, and never returns. */
    const bool is_program = is_entry_point(code, at.address);
    int calls = 0;
    struct instruction instruction;
    for (const uint64_t limit = at.address + MAX_ENTRY_SIZE; at.address < limit;
         at.address += instruction.size) {
        if (!code_decode(code, at, &instruction) || instruction.flow == FLOW_RETURN ||
            (!is_program && saves_link_register(code->architecture, &instruction)))
            return false;
        calls += is_call(&instruction);
        if ((calls || is_program) && address < at.address + instruction.size)
            return true;
        if (ends_block(&instruction) || (is_program && calls == MAX_PROGRAM_ENTRY_CALLS))
            return false;
    }
    return false;
}

bool is_thread_entry(const struct code *code, struct position at)
{
    struct straight_run run;
    const struct instruction *instruction = &run.instruction;
    straight_run_start(&run, code, at);
    while (run.count < THREAD_ENTRY_REACH && straight_run_next(&run)) {
        if (instruction->flow == FLOW_SYSTEM_CALL)
            return machine_is_exiting(&run.machine, code->architecture);
        if ((instruction->flow != FLOW_NEXT && instruction->flow != FLOW_CALL_INDIRECT) ||
            sp_change(code, instruction) < 0)
            return false;
    }
    return false;
}

bool is_thread_fork(const struct code *code, struct position at)
{
    struct instruction instruction;
    for (int passed = 0; passed < THREAD_FORK_REACH && code_decode(code, at, &instruction); passed++) {
        at.address += instruction.size;
        if (instruction.flow == FLOW_NEXT && !written_registers(&instruction))
            continue;
        if (instruction.flow != FLOW_JUMP || instruction.condition == CONDITION_ALWAYS)
            return false;
        if (is_thread_entry(code, (struct position){instruction.target, at.isa}) || is_thread_entry(code, at))
            return true;
    }
    return false;
}

bool ends_thread(const struct code *code, struct position start, uint64_t end)
{
    const struct architecture *architecture = code->architecture;
    if (end - start.address > MAX_STARTER_SIZE)
        return false;
    struct straight_run run;
    straight_run_start(&run, code, start);
    while (straight_run_next(&run) && run.at.address < end) {
        /* A loop around the call may keep its number in another register. */
        for (unsigned number = 0; run.instruction.flow == FLOW_SYSTEM_CALL && number < GENERAL_REGISTERS;
             number++)
            if (machine_holds(&run.machine, number, architecture->thread_exit_call) &&
                (number == architecture->system_call_register ||
                 run.machine.registers[architecture->system_call_register].kind == VALUE_UNKNOWN))
                return true;
    }
    return false;
}
