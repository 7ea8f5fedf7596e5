#include "unwind/sites/unlinked_frames.h"

#include <dwarf.h>

enum {
    /* Bytes in which a function links its record, and reserves no slot yet. The first fits HotSpot. */
    PROLOGUE_SIZE = 10,
    V8_PROLOGUE_SIZE = 24,
    LEAST_ARM_PROLOGUE_SIZE = 8, /* one instruction saves the record, and another links it */
};

#define REGISTER_PLUS(number, offset) (uint8_t)(DW_OP_breg0 + (number)), (uint8_t)(offset)
#define WORD_AT(number, offset) REGISTER_PLUS(number, offset), DW_OP_deref
#define BYTES_32(value) \
    (uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16), (uint8_t)((value) >> 24)
#define CONSTANT(value) DW_OP_const8u, BYTES_32(value), BYTES_32((value) >> 32)

/* The first byte of `expression` is left for its length. */
static void add_tested_rule(struct arena *arena, const struct architecture *architecture, struct rule *rule,
                            struct span expression, struct candidates *candidates)
{
    uint8_t *copy = arena_copy(arena, expression.data, expression.size);
    copy[0] = (uint8_t)(expression.size - 1);
    rule->expressions = (struct span){copy, expression.size};
    rule->return_address = (struct location){.kind = LOCATION_VALUE_EXPRESSION};
    rule_finish(rule, architecture);
    candidates_add(candidates, rule, CONFIDENCE_PROVEN);
}

/* The return address is on top of the stack, or under a frame pointer that was pushed a moment ago. This
 * early in a function, no slot has been reserved that could hold an old return address. */
static void add_prologue_rules(struct arena *arena, const struct architecture *architecture,
                               struct candidates *candidates)
{
    const unsigned sp = architecture->sp, fp = architecture->generated_record.pointer;
    const uint8_t word = architecture->word_size;
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_ANALYSIS);
    rule_finish(&rule, architecture);
    candidates_add(candidates, &rule, CONFIDENCE_PROVEN);

    const uint8_t if_just_pushed[] = {0,        WORD_AT(sp, word), WORD_AT(sp, 0), REGISTER_PLUS(fp, 0),
                                      DW_OP_eq, DW_OP_mul};
    rule.cfa.offset += word;
    add_tested_rule(arena, architecture, &rule, (struct span){if_just_pushed, sizeof if_just_pushed},
                    candidates);
}

/* Where frames are aligned as the ABI asks, sp is off that alignment only with a return address on top. */
static void add_misalignment_rule(struct arena *arena, const struct architecture *architecture,
                                  struct candidates *candidates)
{
    const unsigned sp = architecture->sp, fp = architecture->generated_record.pointer;
    const uint8_t word = architecture->word_size,
                  mask = (uint8_t)(DW_OP_lit0 + architecture->call_alignment - 1);
    // clang-format off
    const uint8_t if_only_sp_is_off[] = {
        0, WORD_AT(sp, 0),
        REGISTER_PLUS(sp, word), REGISTER_PLUS(fp, 0), DW_OP_or, mask, DW_OP_and, DW_OP_lit0, DW_OP_eq, DW_OP_mul,
    };
    // clang-format on
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_ANALYSIS);
    add_tested_rule(arena, architecture, &rule, (struct span){if_only_sp_is_off, sizeof if_only_sp_is_off},
                    candidates);
}

/* Its names begin with a tag, as in "JS:*main". */
static bool is_from_v8(const struct jit_function *function)
{
    const char *after_tag = function->name + strcspn(function->name, ": ");
    return after_tag[0] == ':' && after_tag[1] != ':';
}

static bool may_be_in_prologue(const struct jit_function *function, uint64_t address)
{
    return address - function->address <= (is_from_v8(function) ? V8_PROLOGUE_SIZE : PROLOGUE_SIZE);
}

/* In a linked function, the link register is either what its record holds, or left by a call of its own. */
static void add_link_register_rule(struct arena *arena, const struct architecture *architecture,
                                   const struct jit_function *function, struct candidates *candidates)
{
    const struct record_layout *record = &architecture->generated_record;
    const unsigned lr = architecture->lr;
    const uint64_t start = function->address, end = start + function->size;
    // clang-format off
    const uint8_t if_neither[] = {
        0, REGISTER_PLUS(lr, 0),
        REGISTER_PLUS(lr, 0), WORD_AT(record->pointer, record->return_address), DW_OP_ne, DW_OP_mul,
        REGISTER_PLUS(lr, 0), CONSTANT(start), DW_OP_le,
        REGISTER_PLUS(lr, 0), CONSTANT(end), DW_OP_gt, DW_OP_or, DW_OP_mul,
    };
    // clang-format on
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_LINK_REGISTER);
    add_tested_rule(arena, architecture, &rule, (struct span){if_neither, sizeof if_neither}, candidates);
}

void add_rules_of_unlinked_frames(struct arena *arena, const struct architecture *architecture,
                                  const struct jit_function *function, uint64_t address,
                                  struct candidates *candidates)
{
    if (has_link_register(architecture)) {
        if (architecture->return_restores_lr)
            add_link_register_rule(arena, architecture, function, candidates);
    } else if (may_be_in_prologue(function, address)) {
        add_prologue_rules(arena, architecture, candidates);
    } else if (!is_from_v8(function)) { /* which does not align its frames */
        add_misalignment_rule(arena, architecture, candidates);
    }
}

enum record_state record_state_without_code(const struct architecture *architecture,
                                            const struct jit_function *function, uint64_t address)
{
    if (!has_link_register(architecture))
        return may_be_in_prologue(function, address) ? RECORD_CALLER_LOST : RECORD_LINKED;
    return address - function->address < LEAST_ARM_PROLOGUE_SIZE ? RECORD_CALLER_IN_LR : RECORD_LINKED;
}
