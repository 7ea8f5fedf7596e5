/* What the analyses ask of an architecture. A hook that is marked optional may be null. */
#pragma once

#include "unwind/analysis/explorer.h"
#include "unwind/analysis/function_starts.h"
#include "unwind/rule.h"

struct analysis_hooks {
    /* Reading code. */

    /* Optional: where there are two instruction sets, which of them an interrupted task was running. */
    struct isa_candidates (*guess_isa)(const struct code *code, uint64_t address);
    /* Optional: corrects an instruction that has just been decoded, by its neighbours or its callee. */
    void (*read_in_context)(const struct code *code, struct position at, struct instruction *instruction);
    /* Optional: the size of the instruction that ends at `at`. Without it, code is never read backwards. */
    unsigned (*size_before)(const struct code *code, struct position at);
    /* Optional: whether a word of data seems to lie at `at`, among the instructions. */
    bool (*is_literal)(const struct code *code, struct position at);

    /* Following paths. */

    /* Optional: the conditions under which the instruction at `at` runs, as far as the code shows them. */
    struct predication (*find_predication)(const struct code *code, struct position at);
    /* Optional: whether a path that has just crossed a call has surely come to data. */
    bool (*meets_data)(const struct explorer *explorer);
    /* Optional: corrects the current instruction by what surrounds it, before the explorer shows it. */
    void (*refine)(struct explorer *explorer);
    /* Optional: whether a register keeps lr across the call that returns to `at`. See
     * register_that_keeps_lr().
     */
    unsigned (*keeps_lr)(const struct code *code, struct position at);
    /* Optional: whether a table's rule cannot be true at a call. */
    bool (*misdescribes_call)(const struct code *code, struct position return_address,
                              const struct rule *rule);

    /* Jumps to addresses that are not known. */

    /* Whether `jump`, which lies at `at`, leads to the cases of a switch. */
    bool (*is_switch)(const struct code *code, struct position at, const struct instruction *jump);
    /* Optional: goes on to the cases of the current switch. False if it leaves that to the explorer. */
    bool (*follow_cases)(struct explorer *explorer);
    /* How sure it is that the current jump is a tail call. `has_released`: stack has just been given back. */
    enum confidence (*judge_tail_call)(const struct explorer *explorer, bool has_released);

    /* Epilogues. */

    /* Optional: whether a return is sound that has loaded sp from memory. Without it, none is. */
    bool (*may_load_sp)(const struct architecture *architecture, const struct path *path,
                        const struct machine *returned);
    /* Optional: whether the machine has taken down a whole frame, so that a direct jump is a tail call. */
    bool (*has_left_frame)(const struct machine *machine, const struct architecture *architecture);

    /* Prologues. */

    /* Puts the starts that lie nearest before `finder->at` into `finder->found`, if any are left, and moves
     * `at` over what it has searched. `may_be_in_prologue`: the start may also be at `at` itself. */
    void (*find_starts)(struct start_finder *finder, bool may_be_in_prologue);
    /* Whether no function would run the current instruction in the path's state, so that the path did not
     * begin at the start of one, or has left it. */
    bool (*is_impossible)(const struct explorer *explorer, bool start_is_sure);
    /* A block that makes a call then looks like a whole function, so no start that was only guessed is sure.
     */
    bool pushes_arguments;
    /* Optional: adds to a rule what only this architecture's prologues save. */
    void (*finish_replayed_rule)(const struct machine *machine, const struct code *code, struct rule *rule);
};
