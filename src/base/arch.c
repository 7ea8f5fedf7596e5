#include "base/arch.h"

#include <elf.h>
#include <fnmatch.h>

enum {
    MAX_SPELLINGS = 3,
};

/* The first that matches a name counts. */
static const struct {
    const char *name;
    const char *spellings[MAX_SPELLINGS];
    uint32_t machine;
    enum arch compat;
} all[ARCH_COUNT] = {
    [ARCH_UNKNOWN] = {.name = "unknown"},
    [ARCH_X86_64] = {"x86-64", {"x86[-_]64", "amd64"}, EM_X86_64, ARCH_I386},
    [ARCH_ARM64] = {"arm64", {"aarch64*", "arm64"}, EM_AARCH64, ARCH_ARM},
    [ARCH_ARM] = {"arm", {"arm*"}, EM_ARM, ARCH_UNKNOWN},
    [ARCH_RISCV64] = {"riscv64", {"riscv64"}, EM_RISCV, ARCH_UNKNOWN},
    [ARCH_I386] = {"i386", {"i[3-6]86"}, EM_386, ARCH_UNKNOWN},
};

enum arch arch_from_name(const char *name)
{
    for (enum arch arch = ARCH_UNKNOWN; arch < ARCH_COUNT; arch++)
        for (const char *const *spelling = all[arch].spellings; *spelling; spelling++)
            if (fnmatch(*spelling, name, 0) == 0)
                return arch;
    return ARCH_UNKNOWN;
}

enum arch arch_from_elf_machine(uint32_t machine)
{
    enum arch arch = ARCH_COUNT - 1;
    while (arch && all[arch].machine != machine)
        arch--;
    return arch;
}

const char *arch_name(enum arch arch)
{
    return all[arch].name;
}

enum arch arch_compat(enum arch arch)
{
    return all[arch].compat;
}
