/* What the files of this folder share. */
#pragma once

#include "unwind/analysis/hooks.h"
#include "unwind/sites/hooks.h"
#include "unwind/walk/hooks.h"

extern const struct analysis_hooks arm_analysis;
extern const struct site_hooks arm_sites;
extern const struct chain_hooks arm_chains;

/* A small offset, as literal pools mostly hold. Few instructions look like one. */
static inline bool looks_like_literal(uint32_t word)
{
    return word + (1U << 21) < 1U << 22;
}

bool is_thumb_boundary(const struct code *code, uint64_t address);
/* Whether an instruction before it loads the word that holds `address`. */
bool is_loaded_by_thumb(const struct code *code, uint64_t address);
/* Whether data may lie at `at`, and whether it surely does. */
bool arm_is_literal(const struct code *code, struct position at);
bool arm_is_pool(const struct code *code, struct position at);
/* False in a literal pool, and in the middle of an instruction. */
bool arm_is_instruction(const struct code *code, struct position at);

struct isa_candidates arm_guess_isa(const struct code *code, uint64_t address);

struct predication arm_find_predication(const struct code *code, struct position at);
/* Afterwards only a direct jump is still conditional. */
void arm_settle_condition(struct explorer *explorer);
/* Makes the path's predication that of the next instruction. */
void arm_advance_predication(struct explorer *explorer);

bool arm_is_computed_goto(const struct code *code, struct position at, const struct instruction *jump);
bool arm_follow_cases(struct explorer *explorer);
