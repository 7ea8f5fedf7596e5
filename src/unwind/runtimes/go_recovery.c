#include "unwind/runtimes/go_recovery.h"

enum {
    MAX_FUNCTION_SIZE = 1 << 16,
    MAX_WAY_OUT = 32, /* instructions */
};

static bool decode(const struct code *code, uint64_t address, struct instruction *instruction)
{
    return code_decode(code, (struct position){address, code->architecture->isa}, instruction);
}

/* From `start`, the function runs what it has deferred, loads its results, and returns. */
static bool is_on_way_out(const struct code *code, uint64_t start, uint64_t address)
{
    struct instruction instruction;
    for (int count = 0; count < MAX_WAY_OUT && start < address; count++, start += instruction.size)
        if (!decode(code, start, &instruction) ||
            (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_CALL) ||
            register_in(written_registers(&instruction), code->architecture->record.pointer))
            return false;
    return start == address;
}

static bool registers_defer(const struct pclntab *table, const struct instruction *instruction)
{
    static const char prefix[] = "runtime.deferproc";
    struct go_function callee;
    return instruction->flow == FLOW_CALL && pclntab_find(table, instruction->target, &callee) &&
           strncmp(pclntab_name(table, &callee), prefix, strlen(prefix)) == 0;
}

/* runtime.deferproc returns a second time, to a test and a branch. A function that does not call it has its
 * deferred calls open-coded, and is resumed at a call of runtime.deferreturn that nothing else reaches. */
static bool follows_recovery(const struct code *code, const struct pclntab *table,
                             const struct go_function *function, uint64_t address)
{
    bool is_open_coded = true;
    struct instruction instruction, test, branch;
    for (uint64_t at = function->start; at < function->end && decode(code, at, &instruction);) {
        at += instruction.size;
        if (!registers_defer(table, &instruction))
            continue;
        is_open_coded = false;
        if (decode(code, at, &test) && decode(code, at + test.size, &branch) && branch.flow == FLOW_JUMP &&
            is_on_way_out(code, branch.target, address))
            return true;
    }
    return is_open_coded && is_on_way_out(code, function->start + function->defer_return, address);
}

/* The table's format is that of Go 1.20, but the runtime's own unwinder is new. */
static bool is_go_1_21_or_later(const struct pclntab *table)
{
    static const char name[] = "runtime.(*unwinder).next";
    return table->version >= GO_1_20 && memmem(table->names.data, table->names.size, name, sizeof name);
}

bool go_has_stale_pointer(const struct code *code, const struct pclntab *table,
                          const struct go_function *function, uint64_t address)
{
    return function->defer_return && function->end - function->start <= MAX_FUNCTION_SIZE &&
           follows_recovery(code, table, function, address) && !is_go_1_21_or_later(table);
}
