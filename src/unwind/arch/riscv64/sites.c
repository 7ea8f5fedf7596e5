#include "unwind/arch/lr_generated.h"
#include "unwind/arch/riscv64/riscv64.h"

/* clang 14's CFI skips epilogues, and gcc's takes in millicode's stores before they have happened. */
const struct site_hooks riscv64_sites = {
    .doubts_table = doubts_table_outside_calls,
    .check_cfi = check_cfi_of_epilogues,
    .add_unlinked_rules = add_link_register_rule,
    .record_state_without_code = record_state_by_lr_prologue,
};
