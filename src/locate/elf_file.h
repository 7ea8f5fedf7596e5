/* ELF images that own their bytes and can expand what is compressed in them. */
#pragma once

#include "locate/elf_storage.h"

/* `root` as for file_open_regular(). A compressed kernel module is expanded. A failure also leaves its cause
 * in errno: ENOEXEC for a file that is no ELF file. */
struct elf_image *elf_image_open(const char *root, const char *path, struct error *error);
/* The same, but where the file holds another whose code lies in the `size` bytes at `offset`, that member. */
struct elf_image *elf_image_open_mapped(const char *root, const char *path, uint64_t offset, uint64_t size,
                                        struct error *error);
/* Copies `bytes`, which may be compressed. `name` becomes the path. */
struct elf_image *elf_image_from_bytes(const char *name, struct span bytes, struct error *error);
