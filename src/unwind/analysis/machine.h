/* Runs instructions on symbols instead of numbers: each value is told in terms of the registers and memory as
 * they were when the run began. */
#pragma once

#include "unwind/analysis/code.h"
#include "unwind/rule.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* the initial `base` + offset; a constant if that is REGISTER_ZERO */
    VALUE_LOADED, /* the word that was initially at that sum */
};

struct value {
    uint8_t kind; /* enum value_kind */
    uint8_t base;
    int16_t added; /* to a loaded word */
    int32_t offset;
};

enum {
    REGISTER_OLD_SP = REGISTER_SLOTS, /* as a base only: see old_sp.h */
    MACHINE_SLOTS = 28,               /* more than any prologue saves */
};

/* A word that the run has written to the stack. */
struct slot {
    struct value address, content;
};

struct machine {
    struct value registers[REGISTER_SLOTS];
    struct value highest_sp; /* what lay below it is gone */
    struct location old_sp;  /* what REGISTER_OLD_SP stands for; undefined at first */
    size_t slot_count;
    struct slot slots[MACHINE_SLOTS];
};

static inline struct value value_initial(unsigned number)
{
    return (struct value){VALUE_SUM, (uint8_t)number, 0, 0};
}

static inline bool value_is_based_on(struct value value, unsigned number)
{
    return value.kind == VALUE_SUM && value.base == number;
}

static inline bool value_equals(struct value a, struct value b)
{
    return a.kind != VALUE_UNKNOWN && a.kind == b.kind && a.base == b.base && a.offset == b.offset &&
           a.added == b.added;
}

/* How far sp is known to lie above its initial value; zero where that is not known. */
static inline int32_t machine_sp_change(const struct machine *machine,
                                        const struct architecture *architecture)
{
    const struct value sp = machine->registers[architecture->sp];
    return value_is_based_on(sp, architecture->sp) ? sp.offset : 0;
}

struct value value_add(const struct code *code, struct value value, int64_t addend);
/* The number that a constant stands for. */
uint64_t value_constant(const struct code *code, struct value value);

void machine_init(struct machine *machine, const struct architecture *architecture);
void machine_execute(struct machine *machine, const struct code *code, const struct instruction *instruction);
/* What is left once a callee has returned to `at`. */
void machine_return_from_call(struct machine *machine, const struct code *code, struct position at);

/* For a call that is made outside the calling convention, such as one to outlined code: the register in which
 * lr is saved around it, or sp if it is on the stack. Else NO_REGISTER. */
unsigned register_that_keeps_lr(const struct code *code, struct position return_address);

struct value machine_load(const struct machine *machine, const struct code *code, struct value address);
/* The first slot that holds the initial value of a register, or null. */
const struct slot *machine_find_saved(const struct machine *machine, unsigned number);
/* The same, within the part of the frame that still stands. */
const struct slot *machine_find_in_frame(const struct machine *machine,
                                         const struct architecture *architecture, unsigned number);

/* Whether the return address is still in the link register. */
static inline bool machine_has_lr(const struct machine *machine, const struct architecture *architecture)
{
    return has_link_register(architecture) &&
           value_equals(machine->registers[architecture->lr], value_initial(architecture->lr));
}

/* No function follows a pointer that its caller has left in a callee-saved register, or takes sp from one. */
bool uses_callers_pointer(const struct machine *machine, const struct architecture *architecture,
                          const struct instruction *instruction);

/* machine_sp_change() of one instruction. */
int32_t sp_change(const struct code *code, const struct instruction *instruction);
static inline bool machine_holds(const struct machine *machine, unsigned number, int32_t constant)
{
    return value_equals(machine->registers[number], (struct value){VALUE_SUM, REGISTER_ZERO, 0, constant});
}

/* Whether a system call made now would end the thread. */
static inline bool machine_is_exiting(const struct machine *machine, const struct architecture *architecture)
{
    return machine_holds(machine, architecture->system_call_register, architecture->thread_exit_call);
}
