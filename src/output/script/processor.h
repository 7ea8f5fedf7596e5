/* What a sample holds of the processor's state: branches, registers, and the instruction that was next. */
#pragma once

#include "base/buffer.h"
#include "resolve/resolver.h"

/* `fields` are of enum script_field. */
void processor_state_append(unsigned fields, enum arch kernel_arch, const struct resolved_sample *sample,
                            struct buffer *out);
