/* Frames as clang 19 builds them, with its CFI, spelt out so that every toolchain makes them. */
#include "program.h"

#define DEFINE(name, body)                                                                             \
    __asm__(".type " #name ", %function; " #name ": .cfi_startproc;" body ".cfi_endproc; .size " #name \
            ", . - " #name)

typedef void callee(void);
void jumps_without_frame(long wants_frame, callee *), saves_by_copy_of_sp(callee *), outlined(callee *),
    outlined_with_record(callee *);

#ifdef __riscv
#define SAVED ".cfi_offset ra, -8; .cfi_offset s0, -16;"

/* The block after the epilogue has no frame, but the CFI of the block before it. */
DEFINE(jumps_without_frame, "beqz a0, 1f; addi sp, sp, -16; .cfi_def_cfa_offset 16;"
                            "sd ra, 8(sp); sd s0, 0(sp);" SAVED "addi s0, sp, 16; .cfi_def_cfa s0, 0;"
                            "jalr a1; ld ra, 8(sp); ld s0, 0(sp); addi sp, sp, 16; ret;"
                            "1: nop; mv a5, a1; jr a5;");

DEFINE(saves_by_copy_of_sp, "addi sp, sp, -2032; .cfi_def_cfa_offset 2032; addi a5, sp, 1792;"
                            "sd ra, 232(a5); sd s0, 224(a5);" SAVED "li s0, 0; jalr a0;"
                            "addi a5, sp, 1792; ld ra, 232(a5); ld s0, 224(a5);"
                            "addi sp, sp, 2032; ret;");

DEFINE(saving, "sd ra, 56(sp); sd s0, 48(sp); sd s1, 40(sp); sd s2, 32(sp); sd s3, 24(sp);"
               "sd s4, 16(sp); fsd fs0, 8(sp); li s0, 0; li s1, 0; jr t0;");
DEFINE(loading, "addi a1, sp, 32; ld ra, 24(a1); ld s0, 16(a1); ld s1, 8(a1); jr t0;");
DEFINE(leaving, "addi sp, s0, -64; ld ra, 56(sp); ld s0, 48(sp); ld s1, 40(sp); addi sp, sp, 64; jr t0;");
DEFINE(outlined, "addi sp, sp, -64; .cfi_def_cfa_offset 64; jal t0, saving;" SAVED
                 "jalr a0; jal t0, loading; addi sp, sp, 64; ret;");
DEFINE(outlined_with_record, "addi sp, sp, -64; .cfi_def_cfa_offset 64; jal t0, saving;" SAVED
                             "addi s0, sp, 64; .cfi_def_cfa s0, 0; addi sp, sp, -32;"
                             "jalr a0; jal t0, leaving; ret;");
#else
/* The CFI stays that of the body, although the locals are freed before the outlined code is called. */
DEFINE(loading, "ldp x20, x19, [sp, 16]; ret;");
DEFINE(outlined, "stp x29, x30, [sp, -32]!; stp x20, x19, [sp, 16]; sub sp, sp, 0x3a0;"
                 ".cfi_def_cfa_offset 0x3c0; .cfi_offset x30, -24; .cfi_offset x29, -32;"
                 "blr x0; add sp, sp, 0x3a0; bl loading; ldp x29, x30, [sp], 32; ret;");
#endif

static volatile int calls;

FUNCTION void count(void)
{
    calls++;
}

int main(void)
{
    void *decoys[160]; /* where a rule that is too large looks */
    for (size_t i = 0; i < sizeof decoys / sizeof *decoys; i++)
        decoys[i] = __builtin_return_address(0);
    TOUCH(decoys);
    for (int turn = 0; turn < 2; turn++) {
        outlined(count);
#ifdef __riscv
        jumps_without_frame(turn, count);
        saves_by_copy_of_sp(count);
        outlined_with_record(count);
#endif
    }
    return 0;
}
