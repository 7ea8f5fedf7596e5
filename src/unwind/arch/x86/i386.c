#include "unwind/arch/x86/x86.h"
#include "unwind/tables/format.h"

enum {
    AX,
    CX,
    DX,
    BX,
    SP,
    BP,
    SI,
    DI,
    IP,
    NONE = NO_REGISTER,
};

static const struct register_slot slots[] = {
    {7, SP}, {8, IP}, {6, BP}, {0, AX}, {1, BX}, {2, CX}, {3, DX}, {4, SI}, {5, DI},
};

/* The last is the first of them with the instruction before it. */
static const struct signal_trampoline trampolines[] = {
    {{0xb8, 0x77, 0, 0, 0, 0xcd, 0x80}, 7, 5, 16},       /* mov $119, %eax; int $0x80 */
    {{0xb8, 0xad, 0, 0, 0, 0xcd, 0x80}, 7, 5, 176},      /* mov $173, %eax; int $0x80 */
    {{0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80}, 8, 6, 20}, /* pop %eax */
};

/* From after the four segment registers. */
static const uint8_t context_order[] = {DI, SI, BP, SP, BX, DX, CX, AX, NONE, NONE, IP};

/* The longest is the call of the vDSO, which is known only with its prefix. */
static const uint8_t call_sizes[] = {5, 2, 3, 4, 7, 6, 0};

const struct architecture architecture_i386 = {
    .id = ARCH_I386,
    .word_size = 4,
    .isa = ISA_I386,
    .alternate_isa = ISA_I386,
    .call_sizes = call_sizes,
    .sp = SP,
    .pc = IP,
    .lr = NO_REGISTER,
    .callee_saved = REGISTER_BIT(BX) | REGISTER_BIT(BP) | REGISTER_BIT(SI) | REGISTER_BIT(DI),
    .frame_pointers = REGISTER_BIT(BP),
    .loose_frame_pointer = NO_REGISTER,
    .exception_registers = REGISTER_BIT(AX) | REGISTER_BIT(DX),
    /* gcc keeps the CFA in cx or di while it realigns a frame. */
    .frame_bases = REGISTER_BIT(SP) | REGISTER_BIT(BP) | REGISTER_BIT(CX) | REGISTER_BIT(DI),
    .call_alignment = 16,
    .generated_record = {.pointer = BP, .saved_pointer = 0, .return_address = 4, .cfa = 8},
    .record = {.pointer = BP, .saved_pointer = 0, .return_address = 4, .cfa = 8},
    .unlinked_end = END_BROKEN_CHAIN,
    .slots = slots,
    .slot_count = COUNT_OF(slots),
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .context_order = context_order,
    .context_count = COUNT_OF(context_order),
    /* __kernel_vsyscall pushes three words. The mark is cs: 0x23 under a 64-bit kernel, else 0x73. */
    .vdso = {.pushed_unlinked = 12, .mark_mask = 0xffaf, .mark = 0x23, .mark_offset = 44},
    .system_call_register = AX,
    .system_call_result = AX,
    .thread_exit_call = 1,
    .signal_mask_call = 175,
    .lazy_stub_size = 16,
    .stub_header_pushed = 4,
    .tables = {&eh_frame_format, &pclntab_format, &debug_frame_format},
    .analysis = &i386_analysis,
    .sites = &i386_sites,
    .chains = &x86_chains,
};
