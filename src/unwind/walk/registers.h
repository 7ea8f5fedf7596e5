/* The user registers of a sample. */
#pragma once

#include "perfdata/sample.h"
#include "unwind/arch/architecture.h"

/* By DWARF number. False if it was not sampled. */
bool sampled_register(const struct sample *sample, const struct architecture *architecture, unsigned number,
                      uint64_t *value);
