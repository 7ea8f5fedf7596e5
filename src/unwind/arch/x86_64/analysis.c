/* Reading x86-64 code, which cannot be read backwards and has no instruction that marks a prologue. */
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/arch/x86_64/thunks.h"
#include "unwind/arch/x86_64/x86_64.h"

enum {
    ADD_SIZE = 3,
    SWEEP_SIZE = 1024,
    SWEEP_RUN_UP = 96, /* decoding falls into step within a few instructions */
};

static bool is_switch(const struct code *code, struct position at, const struct instruction *jump)
{
    struct instruction before;
    return decode_ending_at(code, at, ADD_SIZE, &before) && is_jump_to_sum(code, jump, &before);
}

static enum confidence judge_tail_call(const struct explorer *explorer, bool has_released)
{
    if (is_switch(explorer->code, explorer->path.at, &explorer->instruction))
        return CONFIDENCE_NONE;
    /* A function also releases the arguments of its calls. */
    return has_released ? CONFIDENCE_LIKELY : CONFIDENCE_GUESS;
}

/* gcc saves sp in a frame that it realigns. */
static bool may_load_sp(const struct architecture *architecture, const struct path *path,
                        const struct machine *returned)
{
    (void)path;
    return register_in(architecture->frame_pointers, returned->registers[architecture->sp].base);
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
                array_push(&finder->found, at.address);
            after_block = ends_block(&instruction);
            after_call = is_call(&instruction);
        }
        at.address += instruction.size;
    }
    finder->at.address = begin;
}

static void find_starts(struct start_finder *finder, bool may_be_in_prologue)
{
    finder->at.address += may_be_in_prologue;
    while (!finder->found.count && finder->at.address > finder->limit)
        sweep(finder);
}

/* C compilers skip the alignment of sp only for callees that they know. A record is evidence enough. */
static bool is_impossible(const struct explorer *explorer, bool start_is_sure)
{
    const struct architecture *architecture = explorer->code->architecture;
    const struct machine *machine = &explorer->path.machine;
    const struct value sp = machine->registers[architecture->sp];
    return !start_is_sure && is_call(&explorer->instruction) && !machine_is_linked(machine, explorer->code) &&
           value_is_based_on(sp, architecture->sp) &&
           ((int64_t)sp.offset - architecture->word_size) % architecture->call_alignment;
}

const struct analysis_hooks x86_64_analysis = {
    .refine = x86_64_collapse_thunk,
    .is_switch = is_switch,
    .judge_tail_call = judge_tail_call,
    .may_load_sp = may_load_sp,
    .find_starts = find_starts,
    .is_impossible = is_impossible,
};
