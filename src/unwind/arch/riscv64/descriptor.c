#include "unwind/arch/riscv64/riscv64.h"
#include "unwind/tables/format.h"

enum {
    RA = 1,
    SP,
    T0 = 5,
    S0 = 8,
    A0 = 10,
    A7 = 17,
    S2,
    PC = 32, /* it has no number of DWARF's */
};

/* It takes the place of x0, in a sample as in a signal's context. */
static const struct register_slot slots[] = {{0, PC}};
static const uint8_t context_order[] = {PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

static const struct signal_trampoline trampolines[] = {
    {{0x93, 0x08, 0xb0, 0x08, 0x73, 0, 0, 0}, 8, 4, 304}, /* li a7, 139; ecall */
};

static const uint8_t call_sizes[] = {4, 2, 0};

const struct architecture architecture_riscv64 = {
    .id = ARCH_RISCV64,
    .word_size = 8,
    .isa = ISA_RISCV64,
    .alternate_isa = ISA_RISCV64,
    .call_sizes = call_sizes,
    .sp = SP,
    .pc = PC,
    .lr = RA,
    .millicode_links = REGISTER_BIT(T0),
    .callee_saved = 3U << S0 | 0x3ffU << S2,
    .result_registers = 3U << A0,
    .frame_pointers = REGISTER_BIT(S0),
    .loose_frame_pointer = NO_REGISTER,
    .exception_registers = 0xfU << A0,
    .frame_bases = REGISTER_BIT(SP) | REGISTER_BIT(S0),
    .call_alignment = 1,
    .generated_record = {.pointer = S0, .saved_pointer = 0, .return_address = 8, .cfa = 16}, /* V8's */
    .record = {.pointer = S0, .saved_pointer = -16, .return_address = -8, .cfa = 0},
    .unlinked_end = END_BROKEN_CHAIN,
    .slots = slots,
    .slot_count = COUNT_OF(slots),
    .identity_slots = PC,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .context_order = context_order,
    .context_count = COUNT_OF(context_order),
    /* The mark is uc_link, which is zero. */
    .vdso = {.has_leaf_frames = true, .mark_mask = UINT32_MAX, .mark_offset = -168},
    .system_call_register = A7,
    .system_call_result = A0,
    .thread_exit_call = 93,
    .signal_mask_call = 135,
    .tables = {&eh_frame_format, &pclntab_format, &debug_frame_format},
    .analysis = &riscv64_analysis,
    .sites = &riscv64_sites,
    .chains = &riscv64_chains,
};
