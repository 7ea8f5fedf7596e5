/* `perf inject --jit` puts each function of a jitdump into an ELF file of its own, jitted-PID-INDEX.so. */
#pragma once

#include "locate/binary.h"

bool binary_is_jitted_file(const struct binary_identity *recorded);

/* False if the file has no such function. Its addresses are those of the file. */
bool jitted_file_function(const struct elf_image *image, struct generated_function *function);
/* Whether perf would have made up the recorded mapping for that file. */
bool jitted_file_fits(const struct binary_identity *recorded, const struct elf_image *image);
