#include "record/sampling/registers.h"

#include "base/compiler.h"
#include "record/system/numbers.h"

#include <strings.h>

#define BIT(number) (UINT64_C(1) << (number))

static const struct {
    uint64_t for_snapshots, for_chains, for_looks;
    const char *names; /* by bit; a 64-bit x86 kernel refuses the four segments that have none */
} registers[] = {
    [ARCH_UNKNOWN] = {0, 0, 0, ""},
    /* Snapshots have all but flags and segments. */
    [ARCH_X86_64] = {0xff01ff, 0, BIT(7) | BIT(8),
                     "ax,bx,cx,dx,si,di,bp,sp,ip,flags,cs,ss,,,,,r8,r9,r10,r11,r12,r13,r14,r15"},
    /* The link register of a 32-bit task is number 14; only newer kernels repeat it as number 30. */
    [ARCH_ARM64] = {(BIT(33) - 1) | REGISTER_VECTOR_GRANULES, BIT(30) | BIT(14), BIT(31) | BIT(32),
                    "x0,x1,x2,x3,x4,x5,x6,x7,x8,x9,x10,x11,x12,x13,x14,x15,x16,x17,x18,x19,x20,x21,x22,x23,"
                    "x24,x25,x26,x27,x28,x29,lr,sp,pc"},
    [ARCH_ARM] = {BIT(16) - 1, BIT(14), BIT(13) | BIT(15),
                  "r0,r1,r2,r3,r4,r5,r6,r7,r8,r9,r10,fp,ip,sp,lr,pc"},
    /* Its kernel puts the link register into every chain. */
    [ARCH_RISCV64] = {BIT(32) - 1, 0, REGISTER_RISCV_PC | BIT(2),
                      "pc,ra,sp,gp,tp,t0,t1,t2,s0,s1,a0,a1,a2,a3,a4,a5,a6,a7,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,"
                      "t3,t4,t5,t6"},
    [ARCH_I386] = {BIT(9) - 1, 0, BIT(7) | BIT(8), "ax,bx,cx,dx,si,di,bp,sp,ip,flags,cs,ss"},
};

uint64_t registers_for_snapshots(enum arch arch)
{
    return registers[arch].for_snapshots;
}

uint64_t registers_for_chains(enum arch arch)
{
    return registers[arch].for_chains;
}

uint64_t registers_for_looks(enum arch arch)
{
    return registers[arch].for_looks;
}

static uint64_t find_registers(enum arch arch, struct span wanted)
{
    uint64_t mask = 0;
    struct span names = span_of_string(registers[arch].names);
    for (uint64_t bit = 1; names.size; bit <<= 1, take_prefix(&names, ",")) {
        const struct span name = take_until(&names, ",");
        if (name.size && (!wanted.size ||
                          (name.size == wanted.size &&
                           strncasecmp((const char *)name.data, (const char *)wanted.data, name.size) == 0)))
            mask |= bit;
    }
    return mask;
}

bool registers_parse(enum arch arch, const char *list, uint64_t *mask, struct error *error)
{
    struct span rest = span_of_string(list);
    do {
        const struct span name = take_until(&rest, ",");
        const uint64_t found = find_registers(arch, name);
        if (!found)
            return fail(error, "--user-regs: '%.*s' is none of %s", SPAN_TEXT(name), registers[arch].names);
        *mask |= found;
    } while (take_prefix(&rest, ",") && rest.size);
    return true;
}
