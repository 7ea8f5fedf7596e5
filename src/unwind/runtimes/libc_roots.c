/* The code at the root of a stack, recognised without names: _start, the loader's entry, clone(), and the C
 * library's callers of main() and of a thread's function. */
#include "unwind/analysis/straight_run.h"
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/walk/step.h"

#include <elf.h>

enum {
    MAX_ENTRY_SIZE = 256,
    MAX_PROGRAM_ENTRY_CALLS = 2, /* the C library, then abort() */
    THREAD_ENTRY_REACH = 10,
    THREAD_FORK_REACH = 3,
    MAX_STARTER_SIZE = 4096,
};

extern const struct runtime libc_roots_runtime;

static struct position entry_point(const struct code *code)
{
    return position_of_pointer(code->architecture, code->image->entry);
}

/* Whether a program, not a library, is entered at `start`. Older linkers give libraries an entry point too.
 */
static bool is_entry_point(const struct code *code, uint64_t start)
{
    return start == entry_point(code).address &&
           (code->image->type == ET_EXEC || elf_find_segment(code->image, PT_INTERP));
}

/* Whether `address` is among the first instructions of a program or of its loader. */
static bool is_program_entry(const struct code *code, uint64_t address)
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

/* The part of clone() that calls a new thread's function and then exits. */
static bool is_thread_entry(const struct code *code, struct position at)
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

/* The few instructions after clone() has returned in both threads, before they part. */
static bool is_thread_fork(const struct code *code, struct position at)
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

/* Whether the function ends its thread by a system call. In a C library, only those do that call main() or a
 * thread's function. */
static bool ends_thread(const struct code *code, struct position start, uint64_t end)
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

static void classify(const struct site_context *context)
{
    const struct code *code = &context->located->code;
    const struct architecture *architecture = code->architecture;
    const struct position at = context->located->at, alternate = {at.address, architecture->alternate_isa};
    struct site *site = context->site;
    if (site->role == ROLE_UNCHECKED &&
        (is_thread_fork(code, at) || (alternate.isa != at.isa && is_thread_fork(code, alternate)))) {
        site_add_note(context->arena, site, &libc_roots_runtime, 0);
        site->is_watched = true;
    }
}

/* A new thread still has its parent's registers, link register and all, but for the result of clone(). */
static void check_step(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    uint64_t result;
    if (!depth && site_find_note(site, &libc_roots_runtime) &&
        task_register(walk->stack->task, site->architecture->system_call_result, &result) && result == 0)
        *step = stop(END_ROOT);
}

static bool is_root(const struct rule_search *search)
{
    const struct code *code = &search->located->code;
    const struct table_entry *entry = &search->table_entry;
    if (!search->table_rule || rule_is_root(search->table_rule))
        return is_program_entry(code, search->located->blamed) ||
               is_thread_entry(code, search->isas.likelier);
    /* Not all entry code says in its table that it is the root. */
    return entry->is_one_function && entry->start == code->image->entry &&
           (is_entry_point(code, entry->start) || is_program_entry(code, search->located->blamed));
}

static bool find_rules(const struct rule_search *search)
{
    if (!search->located->code.bytes.size || !is_root(search))
        return false;
    struct rule rule;
    rule_init(&rule, search->site->architecture, SOURCE_ANALYSIS);
    rule.return_address = (struct location){.kind = LOCATION_UNDEFINED};
    candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
    return true;
}

static void examine_record(const struct site_context *context)
{
    const struct site_code *located = context->located;
    uint64_t start, end;
    context->site->starts_thread =
        context->site->is_calling && site_find_function(located, &start, &end) &&
        ends_thread(&located->code, (struct position){start, located->at.isa}, end);
}

const struct runtime libc_roots_runtime = {
    .name = "libc",
    .classify = classify,
    .find_rules = find_rules,
    .examine_record = examine_record,
    .check_step = check_step,
};
