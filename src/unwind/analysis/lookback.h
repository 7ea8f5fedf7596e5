/* What the instructions just before an address tell. */
#pragma once

#include "unwind/analysis/machine.h"

/* Whether an instruction of that size ends at `end`. */
bool decode_ending_at(const struct code *code, struct position end, unsigned size,
                      struct instruction *instruction);

/* Not every instruction set can be read backwards. */
bool can_step_back(const struct code *code);
/* Moves `at` to the instruction before it. */
bool step_back(const struct code *code, struct position *at, struct instruction *instruction);

/* The call that ends just before `return_address`, if there is one. */
bool find_call_before(const struct code *code, struct position return_address, struct instruction *call);

/* Whether the straight run of instructions that leads to `at` has released stack. */
bool follows_epilogue(const struct code *code, struct position at);

/* The last instruction in that run to write a register, if it loads the register from the stack. */
bool find_pop(const struct code *code, struct position at, unsigned number, struct instruction *pop);
bool has_been_popped(const struct code *code, struct position at, unsigned number);

/* NO_REGISTER unless the instruction jumps to the address in a register. */
unsigned jump_register(const struct instruction *jump);

/* Whether `before` adds two registers to give the target of `jump`. A pointer to a function is never made so.
 */
bool is_jump_to_sum(const struct code *code, const struct instruction *jump,
                    const struct instruction *before);
/* The same for whichever instruction last wrote that target before `at`, where `jump` lies. */
bool follows_sum(const struct code *code, struct position at, const struct instruction *jump);

/* Gives `machine` what the last few instructions have left in registers: a copy of sp, with which some
 * prologues begin, and if asked, constants. */
void recall_registers(const struct code *code, struct position at, bool with_constants,
                      struct machine *machine);
