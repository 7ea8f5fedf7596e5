/* The answer that every source of knowledge gives: at this address, where is the caller's frame? */
#pragma once

#include "unwind/architecture.h"
#include "unwind/frame.h"

enum {
    REGISTER_CFA = 0xfe, /* as a base: the canonical frame address, which is the caller's sp */
};

enum location_kind {
    LOCATION_SAME, /* the register still holds the caller's value */
    LOCATION_UNDEFINED,
    LOCATION_VALUE,            /* base + offset */
    LOCATION_MEMORY,           /* the word at base + offset */
    LOCATION_VALUE_EXPRESSION, /* `offset` finds a DWARF expression, with its length, in `expressions` */
    LOCATION_MEMORY_EXPRESSION,
    /* Only for a CFA, in code that has aligned sp. */
    LOCATION_SP_PLUS_REGISTER, /* sp + base + offset */
    LOCATION_SAVED_SP,         /* the word that lies `base` bytes above sp, + offset */
    LOCATION_SAVED_SP_AT_FP,   /* the same from the frame pointer, with a signed `base` */
};

struct location {
    uint16_t kind; /* enum location_kind */
    uint16_t base;
    int32_t offset;
};

/* It has no padding, so that equal rules have equal bytes. */
struct rule {
    struct location cfa;
    struct location return_address; /* undefined at the root of a stack */
    uint32_t changed;               /* the registers whose location is not LOCATION_SAME */
    uint8_t source;                 /* enum frame_source. With SOURCE_SIGNAL, the caller was interrupted. */
    uint8_t runtime;                /* the `via` of the runtime that made the rule; else zero */
    bool has_expression;
    bool saves_sp; /* the frame holds a copy of the CFA, which shows whether it has been overwritten */
    struct span expressions;
    struct location registers[GENERAL_REGISTERS];
};

static inline struct location location_value(unsigned base, int32_t offset)
{
    return (struct location){LOCATION_VALUE, (uint16_t)base, offset};
}

static inline struct location location_memory(unsigned base, int32_t offset)
{
    return (struct location){LOCATION_MEMORY, (uint16_t)base, offset};
}

static inline bool location_equals(struct location a, struct location b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static inline bool location_is_expression(struct location location)
{
    return location.kind == LOCATION_VALUE_EXPRESSION || location.kind == LOCATION_MEMORY_EXPRESSION;
}

static inline bool rule_is_root(const struct rule *rule)
{
    return rule->return_address.kind == LOCATION_UNDEFINED;
}

/* For the frame that the rule finds. */
static inline uint8_t rule_via(const struct rule *rule)
{
    return MAX(rule->source, rule->runtime);
}

static inline bool fits_offset(int64_t value)
{
    return value >= INT32_MIN && value <= INT32_MAX;
}

/* The rule at a function's first instruction. */
void rule_init(struct rule *rule, const struct architecture *architecture, enum frame_source source);
/* The rule of a frame that has no caller. */
void rule_init_as_root(struct rule *rule, const struct architecture *architecture);
/* The rule of a function that has linked a frame record. */
void rule_init_from_record(struct rule *rule, const struct architecture *architecture,
                           const struct record_layout *record);

/* Says that the caller's values of these registers cannot be found. */
void rule_forget_registers(struct rule *rule, uint32_t registers);

/* Every source calls this last. It brings the rule into the one form in which rules are compared and used. */
void rule_finish(struct rule *rule, const struct architecture *architecture);

/* Whether two finished rules find the same caller in the same way. */
bool rule_agrees(const struct rule *a, const struct rule *b);
