/* From an address in a process to a binary, and the offset in it. For any thread. */
#pragma once

#include "process/address_space.h"
#include "unwind/task.h"

/* `mapping` is the one of `space` that holds `address`. */
struct code_place place_in_mapping(const struct address_space *space, const struct mapping *mapping,
                                   uint64_t address, uint64_t time);
