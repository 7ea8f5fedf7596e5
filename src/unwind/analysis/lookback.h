/* What the instructions just before an address tell. */
#pragma once

#include "unwind/analysis/machine.h"

/* Moves `at` to the instruction before it. Always false on x86-64, whose code cannot be read backwards. */
bool step_back(const struct code *code, struct position *at, struct instruction *instruction);

/* The call that ends just before `return_address`, if there is one. */
bool find_call_before(const struct code *code, struct position return_address, struct instruction *call);

/* Thumb: what is left of the IT block that `at` lies in, or zero. The processor's own state is not sampled.
 */
uint8_t find_it_state(const struct code *code, struct position at);

/* Whether the straight run of instructions that leads to `at` has released stack. */
bool follows_epilogue(const struct code *code, struct position at);

/* Whether that run has loaded a register from the stack, and left it so. */
bool has_been_popped(const struct code *code, struct position at, unsigned number);

/* Whether `jump`, which lies at `at`, goes to a word that has just been popped. Thumb code for the oldest
 * processors returns so, as it cannot pop lr. */
bool is_return_by_jump(const struct code *code, struct position at, const struct instruction *jump);

/* Whether its address has just been moved to x16 or x17, as a tail call on arm64 needs to pass branch
 * protection. */
bool is_marked_tail_call(const struct code *code, struct position at, const struct instruction *jump);

/* Whether it goes to a sum of two registers. A pointer to a function is never made so. */
bool is_switch(const struct code *code, struct position at, const struct instruction *jump);

/* Gives `machine` what the last few instructions have left in registers: the copy of sp with which an APCS
 * prologue begins, and if asked, constants. */
void recall_registers(const struct code *code, struct position at, bool with_constants,
                      struct machine *machine);
