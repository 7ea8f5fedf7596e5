/* The code at the root of a stack, recognised without names: _start, the loader's entry, clone(), and the C
 * library's callers of main() and of a thread's function. */
#include "unwind/analysis/lookback.h"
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
    MAX_CLONE_SIZE = 64, /* from its system call to the end of the new thread's part */
    MAX_STARTER_SIZE = 4096,
    SETJMP_BUDGET = 32,
    MAX_ARGUMENTS = 1 << 16,
    MAX_ARGUMENTS_SIZE = 2 << 20,
    LEAST_SETJMP_STORES = 4,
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
    uint64_t needed;
    if (!is_program && elf_dynamic_value(code->image, DT_NEEDED, &needed)) /* the loader needs no library */
        return false;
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

enum clone_part {
    NOT_IN_CLONE,
    IN_BOTH_THREADS, /* the few instructions after the system call, before the threads part */
    IN_NEW_THREAD,
};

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

static enum clone_part find_clone_part(const struct code *code, struct position at)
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

/* A static program, or the library itself. */
static bool may_hold_libc(const struct elf_image *image)
{
    uint64_t needed, soname, strings;
    if (!image || !elf_dynamic_value(image, DT_NEEDED, &needed))
        return image != NULL;
    if (!elf_dynamic_value(image, DT_SONAME, &soname) || !elf_dynamic_value(image, DT_STRTAB, &strings))
        return false;
    const struct span name = elf_bytes_at(image, strings + soname);
    return span_starts_with(name, span_of_string("libc.so")) ||
           span_starts_with(name, span_of_string("libpthread.so"));
}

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

/* glibc's __libc_start_call_main and start_thread, and musl's start. Each calls through a pointer, never
 * returns, and ends its thread by a system call. Other code can do all that; but they also prepare the thread
 * for cancellation by _setjmp(), or set its signal mask. */
static bool is_starter(struct explorer *explorer, const struct code *code, struct position start,
                       uint64_t end)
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

static void classify(const struct site_context *context)
{
    const struct code *code = &context->located->code;
    const struct architecture *architecture = code->architecture;
    const struct position at = context->located->at, alternate = {at.address, architecture->alternate_isa};
    struct site *site = context->site;
    if (site->role == ROLE_UNCHECKED &&
        (find_clone_part(code, at) == IN_BOTH_THREADS ||
         (alternate.isa != at.isa && find_clone_part(code, alternate) == IN_BOTH_THREADS))) {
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
               find_clone_part(code, search->isas.likelier) == IN_NEW_THREAD;
    /* Not all entry code says in its table that it is the root. */
    return entry->is_one_function && entry->start == code->image->entry &&
           (is_entry_point(code, entry->start) || is_program_entry(code, search->located->blamed));
}

static bool find_rules(const struct rule_search *search)
{
    if (!search->located->code.bytes.size || !is_root(search))
        return false;
    struct rule rule;
    rule_init_as_root(&rule, search->site->architecture);
    candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
    return true;
}

static void examine_record(const struct site_context *context)
{
    const struct site_code *located = context->located;
    uint64_t start, end;
    context->site->starts_thread =
        context->site->is_calling && may_hold_libc(located->code.image) &&
        site_find_function(located, &start, &end) &&
        is_starter(context->explorer, &located->code, (struct position){start, located->at.isa}, end);
}

/* What the kernel leaves at a new program's sp: the count of its arguments, pointers to them, and a null. */
static bool is_first_sp(struct frame_stack *stack, uint64_t sp)
{
    const unsigned word = stack->architecture->word_size;
    uint64_t count, first, last;
    return frame_stack_read(stack, sp, word, &count) && count && count < MAX_ARGUMENTS &&
           frame_stack_read(stack, sp + word, word, &first) && first - sp < MAX_ARGUMENTS_SIZE &&
           first > sp + (count + 1) * word && frame_stack_read(stack, sp + (count + 1) * word, word, &last) &&
           !last;
}

/* On arm64 and RISC-V, musl comes from _start to the caller of main() by jumps alone, with a null in lr,
 * which that caller may sign. */
static bool recover(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    (void)depth;
    if (!step->rule || step->pointer & walk->scope->address_mask ||
        !may_hold_libc(module_code(site->module)) || !is_first_sp(walk->stack, step->sp))
        return false;
    *step = stop(END_ROOT);
    return true;
}

const struct runtime libc_roots_runtime = {
    .name = "libc",
    .classify = classify,
    .find_rules = find_rules,
    .examine_record = examine_record,
    .check_step = check_step,
    .recover = recover,
};
