#include "unwind/analysis/instruction_set.h"

#include "unwind/tables/tables.h"

/* The first hex digit of an ARM instruction is its condition. It is E, "always", in about four of five, and
 * in about one word of Thumb code in ten. The weights are such odds' logarithms, doubled. */
enum {
    ALWAYS = 0xe,
    NEVER = 0xf, /* NEON and preloads */
    WEIGHT_ALWAYS = 4,
    WEIGHT_SAME_TEST = -1, /* conditional instructions come in runs */
    WEIGHT_OTHER = -3,
    DECISIVE = 18,
    REACH = 12,
    NEIGHBOURHOOD = 32,
};

static uint64_t condition_at(const struct code *code, uint64_t address)
{
    uint64_t word;
    code_read(code, address, 4, &word);
    return word >> 28;
}

static int weigh_word(const struct code *code, uint64_t address)
{
    const uint64_t condition = condition_at(code, address);
    if (condition == ALWAYS)
        return WEIGHT_ALWAYS;
    return condition == NEVER || condition / 2 == condition_at(code, address - 4) / 2 ? WEIGHT_SAME_TEST
                                                                                      : WEIGHT_OTHER;
}

/* Weighs the words that would belong to the same run of ARM instructions as `address`. */
static int weigh_run(const struct code *code, uint64_t address, int direction)
{
    int evidence = 0;
    for (int i = direction < 0; i < REACH; i++) {
        const struct position at = {address + (uint64_t)(4 * i * direction), ISA_ARM};
        struct instruction instruction;
        const bool is_last = code_decode(code, at, &instruction) && ends_block(&instruction);
        if (code_from(code, at.address).size < 4 || (is_last && direction < 0))
            break;
        evidence += weigh_word(code, at.address);
        if (is_last)
            break;
    }
    return evidence;
}

/* Hand-written ARM code can go a long way on conditions and NEON, but not this far. */
static bool is_all_thumb_around(const struct code *code, uint64_t address)
{
    int unconditional = 0;
    for (int i = -NEIGHBOURHOOD; i < NEIGHBOURHOOD; i++)
        unconditional += condition_at(code, address + (uint64_t)(4 * i)) == ALWAYS;
    return unconditional < NEIGHBOURHOOD / 3;
}

/* Symbol tables can be huge, so code that has an unwind table does without. */
static bool find_symbol(const struct code *code, uint64_t address, struct function_extent *function)
{
    struct table_entry entry;
    return code->binary && !tables_find(code->binary, address, &entry, NULL) &&
           binary_find_function(code->binary, address, function);
}

size_t plausible_positions(const struct code *code, uint64_t address, struct position positions[2])
{
    const struct position thumb = {address, ISA_THUMB}, other = {address, code->architecture->isa};
    struct function_extent function = {.is_thumb = code->architecture->has_thumb};
    if (!function.is_thumb || address % 4 || find_symbol(code, address, &function)) {
        positions[0] = function.is_thumb ? thumb : other;
        return 1;
    }
    /* Looking back from a function's start reads its neighbour, and looking ahead from its end does too. So
     * one side alone decides nothing. */
    const int ahead = weigh_run(code, address, 1), behind = weigh_run(code, address, -1);
    const bool is_thumb = ahead + behind < 0;
    const bool is_sure = is_thumb ? ahead < 0 && behind < 0 && is_all_thumb_around(code, address)
                                  : ahead + behind >= DECISIVE && ahead > 0 && behind >= 0;
    positions[0] = is_thumb ? thumb : other;
    positions[1] = is_thumb ? other : thumb;
    return is_sure ? 1 : 2;
}
