/* The text of /proc/PID/maps. */
#pragma once

#include "base/span.h"

/* A line of /proc/PID/maps, or the same facts from the kernel's record. */
struct task_mapping {
    uint64_t start, size, offset, inode, inode_generation;
    uint32_t device_major, device_minor;
    uint32_t protection, flags; /* PROT_*, MAP_* */
    struct span path;           /* borrowed */
};

/* Takes the next mapping off the text of a maps file. */
bool task_mapping_take(struct span *maps, struct task_mapping *mapping);
