/* Rules for sites in the code that JIT compilers generate. */
#pragma once

#include "unwind/runtime.h"
#include "unwind/sites/site.h"

struct generated_site {
    const struct site *site;
    struct generated_function function;
    uint64_t address;

    /* The function's producer may set these, and supply code that it lacks. */
    uint8_t
        prologue_size; /* bytes in which it links its record and reserves no slot yet; zero if not known */
    bool misaligns_frames;
    bool lacks_record;     /* here, although the prologue is past that size */
    bool has_false_record; /* its record leads to no caller */
    bool may_omit_record;  /* as in struct site */
    bool is_watched;       /* by the producer's check_step() */

    const struct runtime *runtime; /* the producer, if it has described the site */
    struct arena *arena;
    struct candidates *candidates;
};

/* The rules may borrow from `arena`. */
void find_rules_in_generated_code(struct explorer *explorer, struct arena *arena, struct site *site,
                                  struct candidates *candidates);

/* What the kernel's chain makes of the site. Where nothing shows otherwise, its record counts as linked. */
enum record_state generated_record_state(struct explorer *explorer, struct site *site);

/* The function of a site that `producer` asked to watch; else null. */
const struct generated_function *watched_function(const struct site *site, const struct runtime *producer);
/* False unless `site`, which may be null, is in a generated function that is described. */
bool generated_function_at(const struct site *site, struct generated_function *function);

/* For a chain that seems to begin with a linked record: whether the link register, which leads to
 * `returns_to` and differs from the next entry, shows that the function is in its prologue or epilogue after
 * all. */
bool generated_lr_is_caller(const struct site *interrupted, const struct site *returns_to);

/* For an architecture's hooks. */

#define REGISTER_PLUS(number, offset) (uint8_t)(DW_OP_breg0 + (number)), (uint8_t)(offset)
#define WORD_AT(number, offset) REGISTER_PLUS(number, offset), DW_OP_deref

/* Adds `rule` with a DWARF expression for its return address, which gives zero where the rule does not hold.
 * The first byte of `expression` is left for its length. */
void add_tested_rule(const struct generated_site *generated, struct rule *rule, struct span expression);

/* A `record_state_without_code` hook for architectures with a link register. */
enum record_state record_state_by_lr_prologue(const struct generated_site *generated);
