/* Whether an interrupted task was running ARM or Thumb code. No kernel samples that. */
#include "base/cursor.h"
#include "unwind/arch/arm/arm.h"

#include <stdlib.h>

/* Each word near the address is weighed as ARM against Thumb, and the likeliest division of them into runs is
 * sought twice: with the address in an ARM run, and in a Thumb run. Weights are twice the logarithm of the
 * odds. */
enum {
    REACH = 16,
    SHORT_REACH = 7,
    SWITCH_AFTER_BLOCK = -7,
    SWITCH_ELSEWHERE = -16, /* after a literal pool, or a call that does not return */
    CLEAR = 6,
    DECISIVE = 16,
    NEAR_BRANCH = 1 << 15,
};

#define THUMB_RETURN_THEN_PUSH 0xe92d4770

static uint32_t word_at(const struct code *code, uint64_t address)
{
    uint64_t word;
    code_read(code, address, 4, &word);
    return (uint32_t)word;
}

static bool is_neon(uint32_t word)
{
    return word >> 24 >= 0xf2 && word >> 24 <= 0xf5;
}

static bool sets_flags(uint32_t word)
{
    return (word & 0x0c100000) == 0x00100000;
}

/* push {..., lr} */
static bool is_arm_prologue(uint32_t word)
{
    return (word & 0xffffe000) == 0xe92d4000 && word != THUMB_RETURN_THEN_PUSH;
}

/* Conditional instructions follow a comparison, and come in runs. Few test a sign or an overflow. */
static int weigh_conditional(uint32_t word, uint32_t before)
{
    const uint32_t pair = word >> 29; /* of a condition and its opposite */
    const bool is_in_run = pair == before >> 29, is_float = (word & 0x0c000e00) == 0x0c000a00;
    if (is_float && is_in_run)
        return 2;
    if (pair == 2 || pair == 3)
        return -6;
    if (sets_flags(before) && (is_in_run || before >> 28 == 0xe))
        return is_in_run ? 0 : 3;
    return !is_in_run ? -5 : pair ? -2 : 0;
}

/* Positive for ARM. An ARM word begins with its condition, which is mostly E. In Thumb code, those bits begin
 * every other instruction, and E stands for jumps and for some 32-bit instructions. */
static int weigh_word(const struct code *code, uint64_t address)
{
    const uint32_t word = word_at(code, address), before = word_at(code, address - 4);
    const uint32_t condition = word >> 28, operation = word >> 24 & 15;
    const int64_t distance = sign_extend(word, 24) * 4;
    const bool is_branch = operation == 0xa || operation == 0xb;
    const bool leads_to_code = code_from(code, address + 8 + (uint64_t)distance).size > 0;
    if (looks_like_literal(word))
        return 0;
    if (is_arm_prologue(word))
        return 8;
    if ((word & 0xffffe000) == 0xe8bd8000) /* pop {..., pc} */
        return 8;
    if (is_branch && distance > -NEAR_BRANCH && distance < NEAR_BRANCH && leads_to_code)
        return 6;
    if (condition == 0xf)
        return is_neon(word) ? (is_neon(before) ? 1 : -2) : -5;
    if (is_branch && !leads_to_code)
        return -10;
    if (is_branch && condition == 0xe)
        return 6;
    if (condition == 0xe)
        return operation >= 1 && operation <= 6 ? 8 : operation <= 7 ? 2 : 0;
    return weigh_conditional(word, before);
}

static bool ends_block_at(const struct code *code, struct position at)
{
    struct instruction instruction;
    return code_decode(code, at, &instruction) && (ends_block(&instruction) || instruction.is_padding);
}

/* The weight of a change from `isa` to the other instruction set after the word at `address`. */
static int weigh_switch(const struct code *code, uint64_t address, enum isa isa)
{
    const bool after_block = ends_block_at(code, (struct position){address, isa}) ||
                             (isa == ISA_THUMB && ends_block_at(code, (struct position){address + 2, isa}));
    const bool before_function = isa == ISA_THUMB && is_arm_prologue(word_at(code, address + 4));
    const bool after_pool =
        looks_like_literal(word_at(code, address)) && looks_like_literal(word_at(code, address - 4));
    return after_block || after_pool || before_function ? SWITCH_AFTER_BLOCK : SWITCH_ELSEWHERE;
}

/* How much better the words on one side fit if the word at `address` is ARM than if it is Thumb. `lead` is
 * that of all beyond `reach`; a higher one never lowers the result. */
static int weigh_side(const struct code *code, uint64_t address, int direction, int reach, int lead)
{
    for (int i = reach; i > 0; i--) {
        const uint64_t outer = address + (uint64_t)(4 * i * direction),
                       lower = direction < 0 ? outer : outer - 4;
        lead += weigh_word(code, outer);
        /* A lead is never more than the cost of switching to the leader. */
        if (lead > -SWITCH_AFTER_BLOCK)
            lead = MIN(lead, -weigh_switch(code, lower, direction < 0 ? ISA_ARM : ISA_THUMB));
        else if (lead < SWITCH_AFTER_BLOCK)
            lead = MAX(lead, weigh_switch(code, lower, direction < 0 ? ISA_THUMB : ISA_ARM));
    }
    return lead;
}

static int weigh(const struct code *code, uint64_t address)
{
    const int own = weigh_word(code, address);
    /* Mostly the nearest words decide, even if all others speak against them as much as they can. */
    const int worst = own > 0 ? SWITCH_ELSEWHERE : -SWITCH_ELSEWHERE;
    const int bound = own + weigh_side(code, address, -1, SHORT_REACH, worst) +
                      weigh_side(code, address, 1, SHORT_REACH, worst);
    if (own > 0 ? bound >= DECISIVE : bound <= -DECISIVE)
        return bound;
    return own + weigh_side(code, address, -1, REACH, 0) + weigh_side(code, address, 1, REACH, 0);
}

struct isa_candidates arm_guess_isa(const struct code *code, uint64_t address)
{
    const struct position thumb = {address, ISA_THUMB}, arm = {address, ISA_ARM};
    if (address % 4)
        return (struct isa_candidates){.likelier = thumb};

    const int lead = weigh(code, address);
    struct function_extent function;
    /* Symbols come second, as indexing them can take long. */
    if (abs(lead) < DECISIVE && code->module && module_find_function(code->module, address, &function))
        return (struct isa_candidates){.likelier = function.isa_bit ? thumb : arm};
    return (struct isa_candidates){
        .likelier = lead > 0 ? arm : thumb,
        .other = lead > 0 ? thumb : arm,
        .other_cap = abs(lead) >= DECISIVE ? CONFIDENCE_NONE
                     : abs(lead) >= CLEAR  ? CONFIDENCE_GUESS
                                           : CONFIDENCE_PROVEN,
    };
}
