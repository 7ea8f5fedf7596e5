/* What the name of a recorded mapping says about the memory behind it. */
#pragma once

#include "locate/binary.h"
#include "perfdata/records.h"

/* `identity` borrows from `mmap`. */
void identify_user_mapping(const struct mmap_record *mmap, struct binary_identity *identity);
/* False for a mapping that is neither the kernel nor a module. */
bool identify_kernel_mapping(const struct mmap_record *mmap, struct binary_identity *identity);

#define KERNEL_PATH "[kernel.kallsyms]"
