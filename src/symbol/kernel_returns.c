#include "symbol/kernel_returns.h"

#include "base/compiler.h"

#include <fnmatch.h>
#include <stddef.h>

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (patterns[i][0] == name[0] && fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

bool is_planted_return(const char *function, const char *before)
{
    static const char *const planted[] = {
        /* 32-bit ARM's entry code sets lr and jumps; every architecture starts a task in ret_from_fork. */
        "ret_*",
        "__ret_fast_syscall",
        "__sys_trace_return*",
        "__und_*_fault*",
        "__und_svc_finish",
        /* The function graph tracer and return probes replace return addresses. */
        "return_to_handler",
        "kretprobe_trampoline",
        "__kretprobe_trampoline",
        "arch_rethook_trampoline",
    };
    static const char *const padding[] = {"__pfx_*", "__cfi_*"};
    return !before || matches_any(before, padding, COUNT_OF(padding)) ||
           matches_any(function, planted, COUNT_OF(planted));
}

bool is_interrupt_entry(const char *function)
{
    static const char *const entries[] = {
        /* x86-64, and the commonest of its names before Linux 5.8 */
        "asm_sysvec_*",
        "asm_exc_*",
        "asm_*_interrupt",
        "asm_fred_entrypoint_kernel",
        "apic_timer_interrupt",
        "ret_from_intr",
        "page_fault",
        /* arm64, and before Linux 5.14 */
        "el1h_64_irq",
        "el1h_64_fiq",
        "el1h_64_sync",
        "el1h_64_error",
        "el1_irq",
        "el1_sync",
        /* 32-bit ARM */
        "__irq_svc",
        "__fiq_svc",
        "__dabt_svc",
        "__pabt_svc",
    };
    return matches_any(function, entries, COUNT_OF(entries));
}
