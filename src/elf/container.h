/* ELF files that are run from inside another file: an APK, a tar file, a program with libraries appended. */
#pragma once

#include "base/span.h"

/* Where in `container` the ELF file begins whose code lies in the `size` bytes at `offset`. */
bool elf_find_member(struct span container, uint64_t offset, uint64_t size, uint64_t *start);
/* Whether the ELF file at the start of `bytes` has code there. */
bool elf_has_code_at(struct span bytes, uint64_t offset, uint64_t size);
