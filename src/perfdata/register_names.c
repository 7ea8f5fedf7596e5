#include "perfdata/register_names.h"

#include "base/compiler.h"

#include <stddef.h>

static const char *const x86_64[] = {"AX", "BX",    "CX",  "DX",  "SI",  "DI",  "BP",  "SP",
                                     "IP", "FLAGS", "CS",  "SS",  "DS",  "ES",  "FS",  "GS",
                                     "R8", "R9",    "R10", "R11", "R12", "R13", "R14", "R15"};
static const char *const arm64[] = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",       "x7",  "x8",
                                    "x9",  "x10", "x11", "x12", "x13", "x14", "x15",      "x16", "x17",
                                    "x18", "x19", "x20", "x21", "x22", "x23", "x24",      "x25", "x26",
                                    "x27", "x28", "x29", "lr",  "sp",  "pc",  [46] = "vg"};
static const char *const arm[] = {"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
                                  "r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc"};
static const char *const riscv64[] = {"pc", "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
                                      "a1", "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
                                      "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"};

const char *register_name(enum arch arch, unsigned bit)
{
    static const struct {
        enum arch arch;
        const char *const *names;
        size_t count;
    } tables[] = {
        {ARCH_X86_64, x86_64, COUNT_OF(x86_64)}, {ARCH_ARM64, arm64, COUNT_OF(arm64)},
        {ARCH_ARM, arm, COUNT_OF(arm)},          {ARCH_RISCV64, riscv64, COUNT_OF(riscv64)},
        {ARCH_I386, x86_64, COUNT_OF(x86_64)},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i].arch == arch && bit < tables[i].count)
            return tables[i].names[bit];
    return NULL;
}
