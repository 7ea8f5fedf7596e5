#include "unwind/arch/arm64/arm64.h"
#include "unwind/arch/lr_generated.h"

const struct site_hooks arm64_sites = {
    .doubts_table = doubts_table_outside_calls,
    .check_cfi = check_cfi_of_epilogues,
    .add_unlinked_rules = add_link_register_rule,
    .record_state_without_code = record_state_by_lr_prologue,
};
