/* A small ELF file around some code. A disassembler thus sees nothing of an untrusted file but those bytes,
 * and generated code looks to it like any other. */
#pragma once

#include "annotate/machine_code.h"

/* The name of every label. */
#define WRAPPER_LABEL "_"

/* A disassembler starts anew at each of the `labels`, which are addresses. */
void append_wrapper(struct buffer *file, const struct machine_code *code, const uint64_t *labels,
                    size_t label_count);
