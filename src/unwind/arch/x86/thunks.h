/* The thunks that stand for an indirect jump or a return where those must not be predicted: gcc's
 * -mindirect-branch and -mfunction-return, clang's -mretpoline, and lld's -z retpolineplt.
 *
 *         call body
 *     trap:                           only ever run speculatively
 *     body:
 *         mov %reg, (%rsp)            or, to return:  lea 8(%rsp), %rsp
 *         ret
 */
#pragma once

#include "unwind/analysis/explorer.h"

struct thunk {
    uint64_t start, body, end;
    uint64_t last;   /* its ret */
    unsigned target; /* the register; NO_REGISTER if it goes to the word that was on top of the stack */
};

/* Whether a thunk starts at `address`. */
bool find_thunk(const struct code *code, uint64_t address, struct thunk *thunk);
/* Whether one has its body or its ret there. */
bool find_thunk_around(const struct code *code, uint64_t address, struct thunk *thunk);
/* Whether one lies between the two. */
bool has_thunk_between(const struct code *code, uint64_t start, uint64_t end);

/* A `refine` hook: turns the call that starts a thunk into the jump or return that the thunk stands for. */
void x86_collapse_thunk(struct explorer *explorer);
