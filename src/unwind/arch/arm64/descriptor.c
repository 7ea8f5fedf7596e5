#include "unwind/arch/arm64/arm64.h"
#include "unwind/tables/format.h"

enum {
    X0,
    X8 = 8,
    X16 = 16,
    X19 = 19,
    FP = 29,
    LR,
    SP,
    PC,
    VECTOR_GRANULES = 46
};

static const uint8_t address_widths[] = {36, 39, 42, 47, 48, 52, 0};

static const struct signal_trampoline trampolines[] = {
    {{0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4}, 8, 4, 312}, /* mov x8, #139; svc #0 */
};

static const uint8_t call_sizes[] = {4, 0};

const struct architecture architecture_arm64 = {
    .id = ARCH_ARM64,
    .word_size = 8,
    .isa = ISA_ARM64,
    .alternate_isa = ISA_ARM64,
    .call_sizes = call_sizes,
    .sp = SP,
    .pc = PC,
    .lr = LR,
    .callee_saved = 0x7ffU << X19,
    .result_registers = 3,
    .frame_pointers = REGISTER_BIT(FP),
    .loose_frame_pointer = NO_REGISTER,
    .exception_registers = 0xf,
    .veneer_registers = 3U << X16,
    .frame_bases = REGISTER_BIT(SP) | REGISTER_BIT(FP),
    .call_alignment = 1,
    .generated_record = {.pointer = FP, .saved_pointer = 0, .return_address = 8, .cfa = 16},
    .record = {.pointer = FP, .saved_pointer = 0, .return_address = 8, .cfa = 16},
    .unlinked_end = END_BROKEN_CHAIN,
    .identity_slots = VECTOR_GRANULES + 1,
    .address_widths = address_widths,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .context_count = PC + 1,
    /* The mark is FPSIMD_MAGIC, in the first record after the general registers. */
    .vdso = {.pushed_unlinked = 8,
             .has_leaf_frames = true,
             .saves_lr_lowest = true,
             .mark_mask = UINT32_MAX,
             .mark = 0x46508001,
             .mark_offset = 280},
    .system_call_register = X8,
    .system_call_result = X0,
    .thread_exit_call = 93,
    .signal_mask_call = 135,
    .tables = {&eh_frame_format, &pclntab_format, &debug_frame_format, &sframe_format},
    .sframe_abi = 2,
    .analysis = &arm64_analysis,
    .sites = &arm64_sites,
    .chains = &arm64_chains,
};
