/* The user registers that a sample can hold, as bits of sample_regs_user. */
#pragma once

#include "base/arch.h"
#include "base/error.h"

#include <stdint.h>

#define REGISTER_VECTOR_GRANULES (UINT64_C(1) << 46) /* of arm64 */
#define REGISTER_RISCV_PC UINT64_C(1)

uint64_t registers_for_snapshots(enum arch arch);
uint64_t registers_for_chains(enum arch arch);
/* sp and pc. */
uint64_t registers_for_looks(enum arch arch);

/* "sp,ip", by perf's names. An empty list means all. */
bool registers_parse(enum arch arch, const char *list, uint64_t *mask, struct error *error);
