#include "unwind/analysis/instruction_set.h"

/* About four in five ARM instructions are unconditional, and so begin with the hex digit E. About one word of
 * Thumb code in ten does. The weights are those odds' logarithms, doubled. */
enum {
    WEIGHT_FOR_ARM = 4,
    WEIGHT_FOR_THUMB = -3,
    DECISIVE = 18,
    REACH = 12,
};

/* Weighs the words that would belong to the same run of ARM instructions as `address`. */
static int weigh_words(const struct code *code, uint64_t address, int direction)
{
    int evidence = 0;
    for (int i = direction < 0; i < REACH; i++) {
        const struct position at = {address + (uint64_t)(4 * i * direction), ISA_ARM};
        uint64_t word;
        struct instruction instruction;
        if (!code_read(code, at.address, 4, &word))
            break;
        const bool is_last = code_decode(code, at, &instruction) && ends_block(&instruction);
        if (is_last && direction < 0)
            break;
        evidence += word >> 28 == 0xe ? WEIGHT_FOR_ARM : WEIGHT_FOR_THUMB;
        if (is_last)
            break;
    }
    return evidence;
}

size_t plausible_positions(const struct code *code, uint64_t address, struct position positions[2])
{
    const struct position thumb = {address, ISA_THUMB}, other = {address, code->architecture->isa};
    if (!code->architecture->has_thumb || address % 4) {
        positions[0] = code->architecture->has_thumb ? thumb : other;
        return 1;
    }
    /* Looking back from a function's start reads its neighbour, and looking ahead from its end does too. So
     * one side alone decides nothing. */
    const int ahead = weigh_words(code, address, 1), behind = weigh_words(code, address, -1);
    bool is_thumb = ahead + behind < 0;
    bool is_sure = is_thumb ? ahead + behind <= -DECISIVE && ahead < 0 && behind < 0
                            : ahead + behind >= DECISIVE && ahead > 0 && behind >= 0;
    struct function_extent function;
    if (!is_sure && code->binary && binary_find_function(code->binary, address, &function)) {
        is_thumb = function.is_thumb;
        is_sure = true;
    }
    positions[0] = is_thumb ? thumb : other;
    positions[1] = is_thumb ? other : thumb;
    return is_sure ? 1 : 2;
}
