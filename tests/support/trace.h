/* The record of a single-stepped program: its registers and its stack before every instruction.
 * Each step is stored as its difference from the one before, in the host's byte order. */
#pragma once

#include "base/arch.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"

enum {
    TRACE_REGISTERS = 33,
    TRACE_STACK_SIZE = 256 * 1024,
};

/* Where an architecture has its registers among perf's. */
struct traced_machine {
    enum arch arch;
    unsigned word_size;
    unsigned pc, sp, fp;
    int lr; /* negative if calls push their return address */
    uint64_t sampled_registers;
    uint64_t code_mask; /* takes the signature or the Thumb bit off a return address */
};

struct step {
    uint64_t registers[TRACE_REGISTERS];
    uint8_t code[16]; /* from the instruction on; zero past the end of its mapping */
    bool is_thumb;
    bool enters_handler; /* a signal came since the step before */
};

/* The first four bytes of code. */
uint32_t step_code_word(const struct step *step);
bool step_is_system_call(const struct traced_machine *machine, const struct step *step);

/* An ELF file in memory; the vDSO has the path "[vdso]". */
struct trace_module {
    char path[512];
    uint64_t start;
};

struct trace {
    const struct traced_machine *machine;
    bool is_emulated;
    uint64_t stack_top;
    ARRAY(struct trace_module) modules;
    struct buffer vdso, steps;

    /* The step last added or replayed. */
    struct step step;
    uint8_t stack[TRACE_STACK_SIZE]; /* it ends at `stack_top` */
};

struct trace *trace_create(enum arch arch);
void trace_destroy(struct trace *trace);
bool trace_save(const struct trace *trace, const char *path);
/* Null on failure. */
struct trace *trace_load(const char *path);

/* `stack` runs from the step's stack pointer to `stack_top`. */
void trace_add(struct trace *trace, const struct step *step, struct span stack);

struct cursor trace_rewind(struct trace *trace);
/* Makes the next step the current one. False at the end. */
bool trace_replay(struct trace *trace, struct cursor *position);

/* The current step's stack from `address` up; empty if that is not in the stack. */
struct span trace_stack_from(const struct trace *trace, uint64_t address);
bool trace_read_word(const struct trace *trace, uint64_t address, uint64_t *word);
