/* Conditional instructions, and Thumb's IT blocks. The flags and the IT state are not sampled. */
#include "unwind/analysis/lookback.h"
#include "unwind/arch/arm/arm.h"

enum {
    IT_BLOCK_LENGTH = 4,
};

static uint8_t it_state_advance(uint8_t state)
{
    return (uint8_t)(state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0);
}

static uint8_t it_state_condition(uint8_t state)
{
    return (uint8_t)MIN(state >> 4, CONDITION_ALWAYS);
}

/* What is left of the IT block that `at` lies in, or zero. */
static uint8_t find_it_state(const struct code *code, struct position at)
{
    struct instruction instruction;
    for (int passed = 0;
         at.isa == ISA_THUMB && passed < IT_BLOCK_LENGTH && step_back(code, &at, &instruction); passed++) {
        uint8_t state = instruction.it_state;
        if (!state)
            continue;
        while (passed--)
            state = it_state_advance(state);
        return state;
    }
    return 0;
}

/* Such a block may have changed sp under a condition that the next block or jump tests again. */
static bool follows_it_block(const struct code *code, struct position at)
{
    struct instruction before;
    return step_back(code, &at, &before) && find_it_state(code, at);
}

struct predication arm_find_predication(const struct code *code, struct position at)
{
    const uint8_t it_state = find_it_state(code, at);
    struct instruction first;
    if (it_state)
        return (struct predication){it_state, it_state_condition(it_state)};
    if (!code_decode(code, at, &first) || (at.isa == ISA_THUMB && !follows_it_block(code, at)))
        return UNPREDICATED;
    return (struct predication){0, first.it_state ? it_state_condition(first.it_state)
                                                  : MIN(first.condition, CONDITION_ALWAYS)};
}

/* Turns the instruction into one that at most makes some registers unknown. */
static void neutralize(struct instruction *instruction, uint32_t clobbered)
{
    instruction->flow = FLOW_NEXT;
    instruction->effect_count = 0;
    instruction->clobbered = clobbered;
    instruction->condition = CONDITION_ALWAYS;
}

/* Where the outcome matters, both are explored, and each path sticks to its choice until the flags change:
 * "addeq sp; popeq pc" happens whole or not at all. */
void arm_settle_condition(struct explorer *explorer)
{
    const struct architecture *architecture = explorer->code->architecture;
    struct path *path = &explorer->path;
    struct instruction *instruction = &explorer->instruction;
    if (path->predication.block)
        instruction->condition = it_state_condition(path->predication.block);
    const uint8_t condition = instruction->condition;
    if (condition >= CONDITION_ALWAYS)
        return;
    if (path->predication.holds == (condition ^ 1)) {
        neutralize(instruction, 0);
        instruction->keeps_flags = true;
        return;
    }
    if (path->predication.holds != condition) {
        if (instruction->flow == FLOW_JUMP)
            return;
        const uint32_t written = written_registers(instruction);
        const uint32_t vital =
            REGISTER_BIT(architecture->sp) | REGISTER_BIT(architecture->lr) | architecture->frame_pointers;
        if (instruction->flow == FLOW_NEXT && !(written & vital)) {
            neutralize(instruction, written);
            return;
        }
        explorer_branch(explorer, path->at, (struct predication){path->predication.block, condition ^ 1});
        path->predication.holds = condition;
    }
    instruction->condition = CONDITION_ALWAYS;
}

void arm_advance_predication(struct explorer *explorer)
{
    const struct instruction *instruction = &explorer->instruction;
    struct predication *predication = &explorer->path.predication;
    if (!instruction->it_state &&
        (!instruction->keeps_flags || (explorer->path.at.isa == ISA_THUMB && !predication->block)))
        predication->holds = CONDITION_ALWAYS;
    predication->block = instruction->it_state ? instruction->it_state : it_state_advance(predication->block);
}
