/* Without a build-id, only its code shows that a file is a binary before it was stripped. Buildroot keeps
 * such copies in its staging and build folders. */
#pragma once

#include "locate/search/search.h"

/* Whether `copy` has the same instructions as `code`, at the same addresses. */
bool has_same_code(const struct elf_image *code, const struct elf_image *copy);

/* Offers those in the debug folders to the search for a debug file. `name` is the binary's. */
void try_unstripped_copies(struct file_search *search, const char *name);
