/* ELF images that own their bytes, and can expand what is compressed in them. */
#pragma once

#include "elf/image.h"

/* `root` as for file_open_regular(). A compressed kernel module is expanded. A failure also leaves its cause
 * in errno: ENOEXEC for a file that is no ELF file. */
struct elf_image *elf_image_open(const char *root, const char *path, struct error *error);
/* Copies `bytes`, which may be compressed. `name` becomes the path. */
struct elf_image *elf_image_from_bytes(const char *name, struct span bytes, struct error *error);
/* For an image from either of them, or null. */
void elf_image_close(struct elf_image *image);
