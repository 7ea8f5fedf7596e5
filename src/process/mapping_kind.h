/* What the name of a recorded mapping says about the memory behind it. */
#pragma once

#include "locate/binary.h"
#include "perfdata/records.h"

enum binary_kind kind_of_user_path(const char *path);
/* .NET runs precompiled methods from the PE file of their assembly, and lists them with those that it
 * compiles. */
bool path_is_of_assembly(const char *path);

/* `identity` borrows from `mmap`. */
void identify_user_mapping(const struct mmap_record *mmap, struct binary_identity *identity);
/* False for a mapping that is neither the kernel nor a module. */
bool identify_kernel_mapping(const struct mmap_record *mmap, struct binary_identity *identity);

#define KERNEL_PATH "[kernel.kallsyms]"
