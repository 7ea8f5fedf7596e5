#include "unwind/arch/arm/arm.h"
#include "unwind/tables/format.h"

enum {
    R0,
    R4 = 4,
    R7 = 7,
    FP = 11,
    IP,
    SP,
    LR,
    PC
};

enum {
    PLAIN_CONTEXT = 32,
    SIGINFO_CONTEXT = 160,
};

/* An arm64 kernel repeats these in its own slots, and perf's frame-pointer mode samples only that lr. */
static const struct register_slot slots[] = {{30, LR}, {31, SP}, {32, PC}};

/* Each sets r7 to 119 (sigreturn) or 173 (rt_sigreturn), then calls the kernel. */
static const struct signal_trampoline trampolines[] = {
    {{0x4f, 0xf0, 0x77, 0x07, 0, 0xdf}, 6, 4, PLAIN_CONTEXT},
    {{0x4f, 0xf0, 0xad, 0x07, 0, 0xdf}, 6, 4, SIGINFO_CONTEXT},
    {{0x77, 0x27, 0, 0xdf}, 4, 2, PLAIN_CONTEXT},
    {{0xad, 0x27, 0, 0xdf}, 4, 2, SIGINFO_CONTEXT},
    {{0x77, 0x70, 0xa0, 0xe3, 0, 0, 0, 0xef}, 8, 4, PLAIN_CONTEXT},
    {{0xad, 0x70, 0xa0, 0xe3, 0, 0, 0, 0xef}, 8, 4, SIGINFO_CONTEXT},
};

static const uint8_t call_sizes[] = {4, 2, 0};

const struct architecture architecture_arm = {
    .id = ARCH_ARM,
    .word_size = 4,
    .isa = ISA_ARM,
    .alternate_isa = ISA_THUMB,
    .isa_bit = 1,
    .call_sizes = call_sizes,
    .sp = SP,
    .pc = PC,
    .lr = LR,
    .callee_saved = 0xffU << R4,
    .result_registers = 3,
    .frame_pointers = REGISTER_BIT(R7) | REGISTER_BIT(FP),
    .loose_frame_pointer = R7, /* gcc, in Thumb code */
    .veneer_registers = REGISTER_BIT(IP),
    .frame_bases = REGISTER_BIT(SP) | REGISTER_BIT(IP) | 0xffU << R4,
    .call_alignment = 1,
    .generated_record = {.pointer = FP, .saved_pointer = 0, .return_address = 4, .cfa = 8},
    .record = {.pointer = FP, .saved_pointer = -12, .return_address = -4, .cfa = 4}, /* APCS */
    .unlinked_end = END_FRAME_LAYOUT,
    .slots = slots,
    .slot_count = COUNT_OF(slots),
    .identity_slots = PC + 1,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .context_count = PC + 1,
    /* __kuser_memory_barrier, __kuser_cmpxchg and __kuser_get_tls, which code for ARMv6 and before calls */
    .kernel_leaves = 0xffff0fa0,
    .kernel_leaves_size = 0x50,
    .system_call_register = R7,
    .system_call_result = R0,
    .thread_exit_call = 1,
    .signal_mask_call = 175,
    .tables = {&eh_frame_format, &pclntab_format, &debug_frame_format, &exidx_format},
    .analysis = &arm_analysis,
    .sites = &arm_sites,
    .chains = &arm_chains,
};
