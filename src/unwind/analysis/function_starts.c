#include "unwind/analysis/function_starts.h"

#include "unwind/analysis/lookback.h"

enum {
    MAX_FUNCTION_SIZE = 96 << 10,
    SWEEP_SIZE = 1024,
    SWEEP_RUN_UP = 96, /* x86 decoding falls into step within a few instructions */
    PROLOGUE_REACH = 12,
};

static bool copies_sp(const struct architecture *architecture, const struct instruction *instruction)
{
    const struct effect *effect = &instruction->effects[0];
    return instruction->effect_count == 1 && effect->operation == OP_ADD_CONSTANT &&
           effect->base == architecture->sp && effect->constant == 0 &&
           !register_in(architecture->callee_saved, effect->value);
}

/* On arm64, gcc keeps the size of a leaf's large frame in a register until the epilogue, so only its start
 * tells. */
static bool takes_large_frame(const struct code *code, struct position at,
                              const struct instruction *instruction)
{
    const struct architecture *architecture = code->architecture;
    if (!architecture->return_restores_lr || instruction->effect_count != 1 ||
        instruction->effects[0].operation != OP_SUBTRACT || instruction->effects[0].value != architecture->sp)
        return false;
    struct machine machine;
    machine_init(&machine, architecture);
    recall_registers(code, at, true, &machine);
    machine_execute(&machine, code, instruction);
    return machine_sp_change(&machine, architecture) < 0;
}

/* Before the return address is saved, stack may be taken, for the whole frame or for variable arguments; and
 * an APCS prologue copies sp. Zero if no stack is taken: lr is then only a spare register that is spilled. */
static uint64_t find_prologue_start(const struct code *code, struct position at,
                                    const struct instruction *save)
{
    uint64_t start = register_in(written_registers(save), code->architecture->sp) ? at.address : 0;
    bool needs_constant = start && !sp_change(code, save);
    struct instruction instruction;
    for (int passed = 0; passed < PROLOGUE_REACH && step_back(code, &at, &instruction); passed++) {
        const int32_t change = sp_change(code, &instruction);
        const bool moves_sp = register_in(written_registers(&instruction), code->architecture->sp);
        const int32_t limit = code->architecture->max_taken_before_lr;
        if (ends_block(&instruction) || is_call(&instruction) || is_literal(code, at) || change > 0 ||
            (limit && moves_sp && (!change || change < -limit)))
            break;
        needs_constant |= moves_sp && !change;
        if (moves_sp || needs_constant ||
            (start == at.address + instruction.size && copies_sp(code->architecture, &instruction)))
            start = at.address;
    }
    return start;
}

static bool find_link_register_save(struct start_finder *finder, uint64_t *start)
{
    const uint64_t stride = finder->at.isa == ISA_THUMB ? 2 : 4;
    while (finder->at.address - finder->limit >= stride) {
        finder->at.address -= stride;
        struct instruction instruction;
        if (code_decode(finder->code, finder->at, &instruction) &&
            instruction.condition == CONDITION_ALWAYS &&
            (saves_link_register(finder->code->architecture, &instruction) ||
             takes_large_frame(finder->code, finder->at, &instruction))) {
            *start = find_prologue_start(finder->code, finder->at, &instruction);
            if (*start)
                return true;
        }
    }
    return false;
}

/* Notes each instruction that nothing runs into, and each prologue that follows a call. */
static void sweep(struct start_finder *finder)
{
    const struct code *code = finder->code;
    const uint64_t end = finder->at.address, begin = end - MIN(end - finder->limit, SWEEP_SIZE);
    struct position at = {begin - MIN(begin - code->address, SWEEP_RUN_UP), finder->at.isa};
    bool after_block = true, after_call = false;
    while (at.address < end) {
        struct instruction instruction;
        uint64_t byte;
        /* Linkers fill the room between objects with zeroes. */
        const bool is_filler = (after_block || after_call) && code_read(code, at.address, 1, &byte) && !byte;
        if (is_filler || !code_decode(code, at, &instruction)) {
            at.address++;
            after_block = true;
            continue;
        }
        if (instruction.is_padding) {
            after_block |= after_call;
        } else {
            if (at.address >= begin && instruction.flow != FLOW_TRAP &&
                (after_block ||
                 (after_call && (instruction.is_landing || sp_change(code, &instruction) < 0))))
                array_push(&finder->swept, at.address);
            after_block = ends_block(&instruction);
            after_call = is_call(&instruction);
        }
        at.address += instruction.size;
    }
    finder->at.address = begin;
}

/* A prologue that `at` runs straight into. */
static void look_ahead(struct start_finder *finder, struct position at)
{
    const uint64_t first = at.address;
    struct instruction instruction;
    for (int passed = 0; passed < PROLOGUE_REACH && code_decode(finder->code, at, &instruction); passed++) {
        if (ends_block(&instruction) || is_call(&instruction))
            return;
        if (saves_link_register(finder->code->architecture, &instruction)) {
            const uint64_t start = find_prologue_start(finder->code, at, &instruction);
            if (start)
                array_push(&finder->swept, MIN(start, first));
            return;
        }
        at.address += instruction.size;
    }
}

void start_finder_init(struct start_finder *finder, const struct code *code, struct position before,
                       bool may_be_in_prologue)
{
    const uint64_t reach = MIN(before.address - code->address, MAX_FUNCTION_SIZE);
    *finder = (struct start_finder){.code = code, .at = before, .limit = before.address - reach};
    if (may_be_in_prologue && has_link_register(code->architecture))
        look_ahead(finder, before);
    else if (may_be_in_prologue)
        finder->at.address++;
}

void start_finder_deinit(struct start_finder *finder)
{
    array_deinit(&finder->swept);
}

bool start_finder_next(struct start_finder *finder, uint64_t *start)
{
    if (!finder->swept.count && has_link_register(finder->code->architecture))
        return find_link_register_save(finder, start);
    while (!finder->swept.count && finder->at.address > finder->limit)
        sweep(finder);
    if (!finder->swept.count)
        return false;
    *start = finder->swept.items[--finder->swept.count];
    return true;
}
