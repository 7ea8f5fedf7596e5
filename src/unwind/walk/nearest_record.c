#include "unwind/walk/nearest_record.h"

#include "unwind/walk/trial.h"

enum {
    MAX_FRAME_SIZE = 2048,
};

static bool may_hold_return_address(const struct walk *walk, uint64_t start, uint64_t end)
{
    const size_t word_size = walk->stack->architecture->word_size;
    for (uint64_t address = start, word; address < end; address += word_size) {
        if (!frame_stack_read(walk->stack, address, word_size, &word))
            return true;
        const struct site *site = site_returned_to(walk->scope, &word);
        if (site && site->role != ROLE_NONE)
            return true;
    }
    return false;
}

struct step follow_nearest_record(const struct walk *walk, size_t depth)
{
    const struct architecture *architecture = walk->stack->architecture;
    const uint64_t sp = walk->stack->frames.items[depth].sp;
    uint64_t pointer;
    /* An interrupted epilogue can have its return address in a register. */
    if (has_link_register(architecture) || walk->stack->frames.items[depth].is_interrupted ||
        !frame_stack_register(walk->stack, depth, architecture->record.pointer, &pointer) ||
        pointer - sp > MAX_FRAME_SIZE || may_hold_return_address(walk, sp, pointer))
        return stop(END_NO_RULE);
    struct rule rule;
    rule_init_from_record(&rule, architecture, &architecture->record);
    const struct step step =
        try_rule(walk, depth, site_cache_keep_rule(walk->scope->cache, &rule), CONFIDENCE_LIKELY);
    return step.site && run_trial(walk, depth, step) > OUTLOOK_REFUTED ? step : stop(END_NO_RULE);
}
