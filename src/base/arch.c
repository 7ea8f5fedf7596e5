#include "base/arch.h"

#include <elf.h>
#include <string.h>

enum arch arch_from_name(const char *name)
{
    if (strcmp(name, "x86_64") == 0 || strcmp(name, "x86-64") == 0 || strcmp(name, "amd64") == 0)
        return ARCH_X86_64;
    if (strncmp(name, "aarch64", 7) == 0 || strcmp(name, "arm64") == 0)
        return ARCH_ARM64;
    return strncmp(name, "arm", 3) == 0 ? ARCH_ARM : ARCH_UNKNOWN;
}

enum arch arch_from_elf_machine(uint32_t machine)
{
    switch (machine) {
    case EM_X86_64:
        return ARCH_X86_64;
    case EM_AARCH64:
        return ARCH_ARM64;
    case EM_ARM:
        return ARCH_ARM;
    default:
        return ARCH_UNKNOWN;
    }
}

const char *arch_name(enum arch arch)
{
    static const char *const names[] = {
        [ARCH_UNKNOWN] = "unknown",
        [ARCH_X86_64] = "x86-64",
        [ARCH_ARM64] = "arm64",
        [ARCH_ARM] = "arm",
    };
    return names[arch];
}
