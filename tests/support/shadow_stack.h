/* The true call stack of a traced thread, known from watching its registers. It reads no table and uses none
 * of unspool's decoders.
 *
 *   A call       leaves the address of the next instruction in the link register, or newly pushed. On i386,
 *                one of that very instruction only reads the pc.
 *   A return     reaches the innermost return address with the stack pointer that the call had. Outlined code
 *                may come back with another, by a return instruction.
 *   A tail call  is neither: the callee takes its caller's place.
 *   A signal     adds the interrupted place and the trampoline. Both are left as by a return.
 *   An escape    (longjmp, an exception) is a far jump with the stack pointer above the innermost call's.
 *                It ends all calls made at or below the new stack pointer.
 *   A retpoline  makes no frame with a call whose return address is at once replaced or dropped. The call
 *                into an inline thunk makes its frame only when the thunk is left.
 *   A switch     takes the stack pointer to another stack. The function may make calls there and come back.
 *                If it jumps away instead, its stack is suspended, and another is resumed or begins. */
#pragma once

#include "base/table.h"
#include "support/trace.h"

/* A thread before one instruction. */
struct moment {
    const struct traced_machine *machine;
    const struct step *step;
    bool is_emulated;
    uint64_t memory_start;
    struct span memory; /* it has the stack */
};

struct moment moment_of(const struct trace *trace);

enum shadow_kind {
    SHADOW_CALL,
    SHADOW_INTERRUPTED,
    SHADOW_TRAMPOLINE,
    SHADOW_SENTINEL, /* the return address with which a coroutine begins, which no call made */
};

/* A frame, as an unwinder should give it. */
struct place {
    uint64_t address;
    enum shadow_kind kind;
    bool is_across_switch; /* on another stack than its callee */
};

typedef ARRAY(struct place) place_array;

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
    uint64_t inline_thunk; /* its start, while the call has got no further; else zero */
    size_t switched_at;    /* the step at which the callee went to another stack; else zero */

    /* Of the callee: enough to tell when an escaping function starts to destroy its way back. */
    size_t entry_index;
    bool has_called;
    struct saved_value saved_address, saved_fp;
    size_t released_at;  /* the step at which the stack pointer rose above the frame; else zero */
    size_t clobbered_at; /* the step at which it first changed lr or the frame pointer; else zero */
};

typedef ARRAY(struct shadow_frame) shadow_frame_array;
typedef ARRAY(shadow_frame_array) suspended_stacks;

/* The steps in which a function dismantles the stack in order to escape, or to resume another stack. */
struct escape {
    size_t first, end;
    size_t depth_before; /* of the stack at the jump */
    uint64_t landing;    /* zero where a coroutine begins */
    place_array callers; /* what is left, outermost first; then the call that was pending at the landing */
};

/* A zeroed one is empty, and knows of one stack only. */
struct shadow_stack {
    /* The stack pointer has gone to another stack if it moves further than `leap`, or into or out of the
     * thread's own stack, where the bounds of that are given. */
    uint64_t leap, own_bottom, own_top;
    suspended_stacks *suspended; /* needed with `leap`; the threads of a process share them */
    bool skips_watching;         /* quicker, but an escape's `first` is then too late */

    shadow_frame_array frames; /* outermost first */
    ARRAY(struct escape) escapes;
    struct table depth_by_return_address; /* of the latest call from there */
    struct step previous;
    uint64_t pc_before_previous;
    size_t step_count;
    bool is_inconsistent; /* a signal did not return to where it was thought to have come */
};

void shadow_stack_advance(struct shadow_stack *shadow, const struct moment *now);
/* Replaces `callers` with those of the present instruction, outermost first. */
void shadow_stack_callers(const struct shadow_stack *shadow, place_array *callers);
void shadow_stack_deinit(struct shadow_stack *shadow);
void suspended_stacks_deinit(suspended_stacks *stacks);

/* Whether a return address is in any register or anywhere on the stack. */
bool shadow_address_survives(const struct moment *now, uint64_t address);
