#include "unwind/arch/arm/arm.h"

/* exidx describes neither prologues nor epilogues, and not all CFI does. */
static bool doubts_table(const struct rule_search *search)
{
    return !search->site->is_calling;
}

const struct site_hooks arm_sites = {
    .doubts_table = doubts_table,
    .check_cfi = check_cfi_of_epilogues,
    .record_state_without_code = record_state_by_lr_prologue,
};
