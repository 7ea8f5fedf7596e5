/* Chains from a kernel that can walk only APCS frames. */
#include "unwind/analysis/lookback.h"
#include "unwind/arch/arm/arm.h"

/* A function that returns by "pop {pc}" leaves anything in lr, so only a call of the very function counts.
 * The vDSO calls nothing. */
static bool lr_is_caller(const struct site *interrupted, const struct site *returns_to)
{
    struct site_code callee, caller;
    if (interrupted->record_state == RECORD_UNKNOWN)
        return interrupted->module->kind == MODULE_VDSO;
    if (interrupted->module != returns_to->module || !site_locate(interrupted, &callee) ||
        !site_locate(returns_to, &caller))
        return false;
    uint64_t start, end;
    site_find_function(&callee, &start, &end);
    struct instruction call;
    return find_call_before(&caller.code, caller.at, &call) && call.flow == FLOW_CALL && call.target == start;
}

/* Compilers build several kinds of record. The kernel reads the others' locals as return addresses, and
 * stale ones are among them. */
static bool is_garbage_from_here(const struct chain_walk *walk, struct site *next)
{
    return !is_return_address(next) || walk->is_clobbered ||
           (walk->is_broken && site_record_state(walk->scope->cache, next) != RECORD_LINKED);
}

const struct chain_hooks arm_chains = {.lr_is_caller = lr_is_caller,
                                       .is_garbage_from_here = is_garbage_from_here};
