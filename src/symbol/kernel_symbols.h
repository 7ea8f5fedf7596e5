/* Names in the recorded kernel and its modules: from kallsyms, System.map, vmlinux or the modules' files. */
#pragma once

#include "locate/binary_set.h"

struct kernel_symbols *kernel_symbols_create(struct binary_set *binaries, struct warnings *warnings);
void kernel_symbols_destroy(struct kernel_symbols *symbols);

/* The function at `offset` of a BINARY_KERNEL or BINARY_MODULE, or null. Loads the symbols on first use. */
const char *kernel_symbols_find(struct kernel_symbols *symbols, struct binary *binary, uint64_t offset,
                                uint64_t *function_offset);

/* From an offset in a loaded module to one in a section of its file. */
bool find_module_section(const struct elf_image *image, uint64_t *offset, size_t *index);
