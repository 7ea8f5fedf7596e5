/* What the files of this folder share. */
#pragma once

#include "unwind/analysis/hooks.h"
#include "unwind/sites/hooks.h"
#include "unwind/walk/hooks.h"

extern const struct analysis_hooks riscv64_analysis;
extern const struct site_hooks riscv64_sites;
extern const struct chain_hooks riscv64_chains;
