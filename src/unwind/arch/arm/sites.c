#include "unwind/arch/arm/arm.h"

const struct site_hooks arm_sites = {
    .doubts_table = doubts_table_outside_calls,
    .check_cfi = check_cfi_of_epilogues,
    .record_state_without_code = record_state_by_lr_prologue,
};
