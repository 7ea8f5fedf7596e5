/* The true call stack of a traced program, known from watching its registers. It reads no table and decodes
 * no instruction, beyond telling a system call and the length of a Thumb instruction.
 *
 *   A call       leaves the address of the next instruction in the link register, or newly pushed.
 *   A return     reaches the innermost return address with the stack pointer that the call had.
 *   A tail call  is neither: the callee takes its caller's place.
 *   A signal     adds the interrupted place and the trampoline. Both are left as by a return.
 *   An escape    (longjmp, an exception) is a far jump with the stack pointer above the innermost call's.
 *                It ends all calls made at or below the new stack pointer. */
#pragma once

#include "support/trace.h"

enum shadow_kind {
    SHADOW_CALL,
    SHADOW_INTERRUPTED,
    SHADOW_TRAMPOLINE,
};

/* The words of a frame that held a value at its function's first call. All but one are stale copies, which
 * are overwritten before the one that counts, or never. */
struct saved_value {
    uint64_t value, places[8];
    size_t place_count;
    size_t overwritten_at; /* the last step at which one of them changed; else zero */
};

struct shadow_frame {
    uint64_t address, sp; /* at which the caller goes on */
    enum shadow_kind kind;

    /* Of the callee: enough to tell when an escaping function starts to destroy its way back. */
    size_t entry_index;
    bool has_called;
    struct saved_value saved_address, saved_fp;
    size_t released_at; /* the step at which the stack pointer rose above the frame; else zero */
};

/* The steps in which a function dismantles the stack in order to escape. */
struct escape {
    size_t first, end;
    uint64_t landing;
    size_t depth_before, depth; /* of the stack at the jump, and of what is left */
};

/* A zeroed one is empty. */
struct shadow_stack {
    ARRAY(struct shadow_frame) frames; /* outermost first */
    ARRAY(struct escape) escapes;
    struct step previous;
    size_t step_count;
    bool is_inconsistent; /* a signal did not return to where it was thought to have come */
};

/* Takes in the trace's current step. */
void shadow_stack_advance(struct shadow_stack *shadow, const struct trace *trace);
void shadow_stack_deinit(struct shadow_stack *shadow);

/* Whether a return address is in any register or anywhere on the stack at the current step. */
bool shadow_address_survives(const struct trace *trace, uint64_t address);
