/* Code that comes and goes in the kernel without a file: BPF programs, and the trampolines of BPF and ftrace.
 */
#pragma once

#include "locate/binary_set.h"
#include "perfdata/records.h"
#include "process/address_space.h"

/* Maps or unmaps what a RECORD_KSYMBOL tells of. */
void ksymbol_apply(const struct record *record, struct binary_set *binaries,
                   struct address_space **kernel_space);
