/* Each distinct place and stack, once. Numbers are given in time order, so they do not depend on threads. */
#pragma once

#include "locate/binary.h"

/* A frame, less what differs between processes and samples. */
struct place {
    struct binary *binary;
    uint64_t offset;
    uint8_t kind; /* enum frame_kind */
    bool in_kernel;
    bool is_stitched;
};

struct stack {
    const void *places; /* never moves */
    uint32_t depth;
    uint8_t end;    /* enum stack_end */
    bool is_narrow; /* its places have 16 bits each, as those of most stacks can */
};

/* The innermost has position zero. */
static inline uint32_t stack_place(struct stack stack, uint32_t position)
{
    return stack.is_narrow ? ((const uint16_t *)stack.places)[position]
                           : ((const uint32_t *)stack.places)[position];
}

struct stacks;

struct stack stacks_get(const struct stacks *stacks, uint32_t stack);
uint32_t stacks_place_count(const struct stacks *stacks);
struct place stacks_get_place(const struct stacks *stacks, uint32_t place);

/* 128 bits that stand for a stack, so that finding it again needs no look at its frames. Any thread may take
 * one. */
struct stack_fingerprint {
    uint64_t key, check;
};

struct unwound;

struct stacks *stacks_create(void);
void stacks_destroy(struct stacks *stacks);
/* Numbers start at zero again. */
void stacks_clear(struct stacks *stacks);

struct stack_fingerprint stack_fingerprint_of(const struct unwound *unwound);
/* Makes a later stacks_intern() faster. */
void stacks_expect(const struct stacks *stacks, struct stack_fingerprint fingerprint);
uint32_t stacks_intern(struct stacks *stacks, const struct unwound *unwound,
                       struct stack_fingerprint fingerprint);
/* Frees what finding a stack again takes. None may be expected or interned after this. */
void stacks_seal(struct stacks *stacks);
uint32_t stacks_intern_place(struct stacks *stacks, struct place place);
