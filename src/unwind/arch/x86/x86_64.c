#include "unwind/arch/x86/x86.h"
#include "unwind/tables/format.h"

enum {
    AX,
    DX,
    CX,
    BX,
    SI,
    DI,
    BP,
    SP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    IP
};

static const struct register_slot slots[] = {
    {7, SP},  {8, IP},  {6, BP},   {0, AX},   {1, BX},   {2, CX},   {3, DX},   {4, SI},   {5, DI},
    {16, R8}, {17, R9}, {18, R10}, {19, R11}, {20, R12}, {21, R13}, {22, R14}, {23, R15},
};

static const struct signal_trampoline trampolines[] = {
    {{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}, 9, 7, 40}, /* mov $15, %rax; syscall */
    {{0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05}, 7, 5, 40},             /* mov $15, %eax; syscall */
};

static const uint8_t context_order[] = {R8, R9, R10, R11, R12, R13, R14, R15, DI,
                                        SI, BP, BX,  DX,  AX,  CX,  SP,  IP};

/* Without prefixes, which a shorter decoding leaves out. */
static const uint8_t call_sizes[] = {5, 2, 3, 4, 6, 7, 0};

const struct architecture architecture_x86_64 = {
    .id = ARCH_X86_64,
    .word_size = 8,
    .isa = ISA_X86_64,
    .alternate_isa = ISA_X86_64,
    .call_sizes = call_sizes,
    .sp = SP,
    .pc = IP,
    .lr = NO_REGISTER,
    .callee_saved = REGISTER_BIT(BX) | REGISTER_BIT(BP) | 0xfU << R12,
    .frame_pointers = REGISTER_BIT(BP),
    .loose_frame_pointer = NO_REGISTER,
    .exception_registers = REGISTER_BIT(AX) | REGISTER_BIT(DX),
    .frame_bases = REGISTER_BIT(SP) | REGISTER_BIT(BP) | REGISTER_BIT(BX) | 0x3fU << R10,
    .call_alignment = 16,
    .generated_record = {.pointer = BP, .saved_pointer = 0, .return_address = 8, .cfa = 16},
    .record = {.pointer = BP, .saved_pointer = 0, .return_address = 8, .cfa = 16},
    .unlinked_end = END_BROKEN_CHAIN,
    .slots = slots,
    .slot_count = COUNT_OF(slots),
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .context_order = context_order,
    .context_count = COUNT_OF(context_order),
    .vdso = {.pushed_unlinked = 8},
    .system_call_register = AX,
    .system_call_result = AX,
    .thread_exit_call = 60,
    .signal_mask_call = 14,
    .lazy_stub_size = 16,
    .stub_header_pushed = 8,
    .tables = {&eh_frame_format, &pclntab_format, &debug_frame_format, &sframe_format},
    .sframe_abi = 3,
    .analysis = &x86_64_analysis,
    .sites = &x86_64_sites,
    .chains = &x86_chains,
};
