/* The tables that all threads share: stacks as a tree, and their frames, functions, files and libraries. */
#pragma once

#include "output/firefox/columns.h"
#include "output/texts.h"
#include "profile/tally.h"

/* Categories go on from enum code_origin. */
enum {
    CATEGORY_BLOCKED = ORIGIN_NONE + 1,
    CATEGORY_PREEMPTED,
    CATEGORY_COUNT,
};

/* A zeroed one is empty. */
struct code_tables {
    struct texts strings;
    struct interner frames, functions, sources, symbols;
    ARRAY(struct stack_node) stacks;
    struct table stack_numbers; /* plus one, by prefix and frame */
    ARRAY(const struct named_binary *) libraries;
    struct table library_numbers;  /* plus one, by binary */
    ARRAY(uint32_t) place_frames;  /* the frames of each place, outermost first */
    ARRAY(uint32_t) place_offsets; /* by place: where its frames begin in that, plus one */
};

/* The index of the row's stack. */
uint32_t code_tables_add(struct code_tables *tables, const struct tally *tally, const struct row *row);
/* The members "libs" and "shared". */
void code_tables_write(struct code_tables *tables, struct columns *columns);
void code_tables_deinit(struct code_tables *tables);

static inline uint32_t category_of_wait(enum thread_state state)
{
    return state == THREAD_BLOCKED ? CATEGORY_BLOCKED : CATEGORY_PREEMPTED;
}
