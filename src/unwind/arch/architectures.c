#include "unwind/architecture.h"

#include "base/cursor.h"

extern const struct architecture architecture_x86_64, architecture_arm64, architecture_arm,
    architecture_riscv64, architecture_i386;

const struct architecture *architecture_of(enum arch arch)
{
    static const struct architecture *const all[ARCH_COUNT] = {
        [ARCH_X86_64] = &architecture_x86_64, [ARCH_ARM64] = &architecture_arm64,
        [ARCH_ARM] = &architecture_arm,       [ARCH_RISCV64] = &architecture_riscv64,
        [ARCH_I386] = &architecture_i386,
    };
    return all[arch];
}

const struct architecture *architecture_of_image(const struct elf_image *image)
{
    if (!image || image->swap != HOST_IS_BIG_ENDIAN)
        return NULL;
    const struct architecture *architecture = architecture_of(image->arch);
    return architecture && image->is_64_bit == (architecture->word_size == 8) ? architecture : NULL;
}
