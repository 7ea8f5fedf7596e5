/* ELF images that own their bytes. */
#pragma once

#include "elf/image.h"

/* Both take over the bytes, also when they fail, which leaves ENOEXEC in errno. Where the mapped file holds
 * another whose code lies in the `size` bytes at `offset`, the image is of that member. */
struct elf_image *elf_image_own_mapping(const char *name, struct span mapping, uint64_t offset, uint64_t size,
                                        const struct elf_expander *expander, struct error *error);
struct elf_image *elf_image_own_copy(const char *name, struct buffer copy,
                                     const struct elf_expander *expander, struct error *error);
/* For an image that owns its bytes, or null. */
void elf_image_close(struct elf_image *image);

/* Of the whole file that was opened, even if the image is a member. The kernel records that build-id. */
struct span elf_image_outer_bytes(const struct elf_image *image);
const struct build_id *elf_image_outer_id(const struct elf_image *image);
/* Whether `id` is its own, or that of the file that holds it. */
bool elf_image_has_id(const struct elf_image *image, const struct build_id *id);
