/* The code at the root of a stack, recognised without names: _start, the loader's entry, clone(), and the C
 * library's callers of main() and of a thread's function. */
#include "unwind/analysis/straight_run.h"
#include "unwind/runtime.h"
#include "unwind/runtimes/libc_clone.h"
#include "unwind/runtimes/libc_starters.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/walk/step.h"

#include <elf.h>

enum {
    MAX_ENTRY_SIZE = 256,
    MAX_PROGRAM_ENTRY_CALLS = 2, /* the C library, then abort() */
    MAX_ARGUMENTS = 1 << 16,
    MAX_ARGUMENTS_SIZE = 2 << 20,
};

extern const struct runtime libc_roots_runtime;

static struct position entry_point(const struct code *code)
{
    return position_of_pointer(code->architecture, code->image->entry);
}

/* Whether a program is entered at `start`. Older linkers give libraries an entry point too. */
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

/* glibc's __wrap_main only jumps to main(), but lies at the end of _start, and within its CFI. */
static bool is_wrapper_of_main(const struct rule_search *search)
{
    const struct code *code = &search->located->code;
    const struct table_entry *entry = &search->table_entry;
    const uint64_t address = search->located->at.address;
    if (search->site->is_calling || !search->table_rule || entry->start != entry_point(code).address ||
        entry->end - entry->start > MAX_ENTRY_SIZE)
        return false;
    bool has_called = false;
    struct straight_run run;
    for (straight_run_start(&run, code, entry_point(code));
         straight_run_next(&run) && run.at.address < entry->end;) {
        const struct instruction *instruction = &run.instruction;
        if (run.at.address < address)
            has_called |= is_call(instruction);
        else if (instruction->flow != FLOW_NEXT || written_registers(instruction))
            return has_called && instruction->flow == FLOW_JUMP && ends_block(instruction) &&
                   instruction->target - entry->start >= entry->end - entry->start;
    }
    return false;
}

static bool find_rules(const struct rule_search *search)
{
    const struct architecture *architecture = search->site->architecture;
    struct rule rule;
    if (!search->located->code.bytes.size)
        return false;
    if (is_wrapper_of_main(search)) {
        rule_init(&rule, architecture, SOURCE_ANALYSIS);
        rule_finish(&rule, architecture);
    } else if (is_root(search)) {
        rule_init_as_root(&rule, architecture);
    } else {
        return false;
    }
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
        is_libc_starter(context->explorer, &located->code, (struct position){start, located->at.isa}, end);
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
