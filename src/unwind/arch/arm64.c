#include "unwind/arch/architecture.h"

#include "base/compiler.h"

enum {
    X8 = 8,
    X16 = 16,
    X19 = 19,
    FP = 29,
    LR,
    SP,
    PC,
    VECTOR_GRANULES = 46
};

static const uint8_t address_widths[] = {39, 42, 47, 48, 0};

/* kill, tkill, tgkill, rt_sigprocmask, rt_sigqueueinfo, rt_tgsigqueueinfo */
static const uint8_t signalling_calls[] = {129, 130, 131, 135, 138, 240, 0};

static const struct signal_trampoline trampolines[] = {
    {{0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4}, 8, 4, 312}, /* mov x8, #139; svc #0 */
};

const struct architecture architecture_arm64 = {
    .id = ARCH_ARM64,
    .isa = ISA_ARM64,
    .word_size = 8,
    .sp = SP,
    .pc = PC,
    .lr = LR,
    .callee_saved = 0x7ffU << X19,
    .frame_pointers = REGISTER_BIT(FP),
    .exception_registers = 0xf,
    .veneer_registers = 3U << X16,
    .frame_bases = REGISTER_BIT(SP) | REGISTER_BIT(FP),
    .return_restores_lr = true,
    .cfi_skips_epilogues = true,
    .generated_record = {.pointer = FP, .saved_pointer = 0, .return_address = 8, .cfa = 16},
    .record = {.pointer = FP, .saved_pointer = 0, .return_address = 8, .cfa = 16},
    .identity_slots = VECTOR_GRANULES + 1,
    .address_widths = address_widths,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .context_count = PC + 1,
    .system_call_register = X8,
    .thread_exit_call = 93,
    .signalling_calls = signalling_calls,
};
