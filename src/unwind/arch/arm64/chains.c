/* Chains from an arm64 kernel, which gives each signal a frame record of the interrupted x29 and lr. */
#include "unwind/analysis/straight_run.h"
#include "unwind/arch/arm64/arm64.h"
#include "unwind/arch/lr_chains.h"
#include "unwind/sites/fragments.h"

enum {
    MAX_SIGNAL_DISTANCE = 64,
};

/* kill, tkill, tgkill, rt_sigprocmask, rt_sigqueueinfo, rt_tgsigqueueinfo */
static const uint8_t signalling_calls[] = {129, 130, 131, 135, 138, 240, 0};

/* How far the code at `at` runs straight to the end of a system call that sends or unblocks a signal; else
 * zero. */
static uint16_t distance_to_own_signal(const struct code *code, struct position at)
{
    const struct architecture *architecture = code->architecture;
    struct straight_run run;
    straight_run_start(&run, code, at);
    do {
        if (!straight_run_next(&run) || run.at.address - at.address >= MAX_SIGNAL_DISTANCE)
            return 0;
    } while (run.instruction.flow == FLOW_NEXT);
    for (const uint8_t *number = signalling_calls; *number; number++)
        if (run.instruction.flow == FLOW_SYSTEM_CALL &&
            machine_holds(&run.machine, architecture->system_call_register, *number))
            return (uint16_t)(run.at.address + run.instruction.size - at.address);
    return 0;
}

/* The signal's record holds the interrupted link register but not the pc. That register may be stale, or the
 * caller of an unknown leaf, unless it leads straight to the system call that raised the signal. */
static bool pass_signal_record(struct chain_walk *walk)
{
    uint64_t lr = cursor_u64(&walk->entries);
    struct site *site = site_returned_to(walk->scope, &lr);
    struct site_code located;
    if (!is_return_address(site) || site_record_state(walk->scope->cache, site) != RECORD_LINKED ||
        !site_locate(site, &located))
        return true;
    const uint64_t pc = lr + distance_to_own_signal(&located.code, located.at);
    if (pc == lr)
        return true;
    site = site_at(walk->scope, pc, false);
    walk->is_broken = !site;
    return !site || chain_add(walk, site, pc, SOURCE_SIGNAL);
}

/* Nothing was skipped if the latest frame is in a cold part of the function that `next` calls. */
static bool restore_skipped_caller(struct chain_walk *walk, struct site *next, uint64_t pointer)
{
    (void)pointer;
    if (!walk->has_dropped && is_linked_fragment_of_callee(walk->scope->cache, walk->last, next))
        walk->is_broken = walk->is_clobbered = false;
    return true;
}

const struct chain_hooks arm64_chains = {.restore_skipped_caller = restore_skipped_caller,
                                         .lr_is_caller = lr_is_always_caller,
                                         .pass_signal_record = pass_signal_record};
