/* The architectures that unspool unwinds. Recordings of any other are read and named all the same. */
#pragma once

#include <stdint.h>

enum arch {
    ARCH_UNKNOWN,
    ARCH_X86_64,
    ARCH_ARM64,
    ARCH_ARM,
    ARCH_RISCV64,
    ARCH_I386,
    ARCH_COUNT,
};

/* From `uname -m` or a distribution's name for it. */
enum arch arch_from_name(const char *name);
enum arch arch_from_elf_machine(uint32_t machine);
const char *arch_name(enum arch arch);
/* That of the 32-bit tasks under its kernel, or ARCH_UNKNOWN. */
enum arch arch_compat(enum arch arch);
