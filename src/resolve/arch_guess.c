#include "resolve/arch_guess.h"

/* perf asks for all registers with snapshots, and for the link register with ARM's frame-pointer chains. */
static enum arch from_registers(uint64_t mask)
{
    const uint64_t arm64_lr_sp_pc = UINT64_C(7) << 30, arm64_vector_size = UINT64_C(1) << 46;
    const uint64_t arm64_all = (UINT64_C(1) << 33) - 1;
    mask &= ~arm64_vector_size;
    if (mask == arm64_all || (mask && !(mask & ~arm64_lr_sp_pc)))
        return ARCH_ARM64;
    if (mask == 0xff0fff)
        return ARCH_X86_64;
    if (mask == UINT32_MAX)
        return ARCH_RISCV64;
    return mask == 1 << 14 ? ARCH_ARM : ARCH_UNKNOWN;
}

static enum arch from_address(uint64_t address)
{
    if (address >> 47 == 1) /* no other gives programs 48 bits unasked */
        return ARCH_ARM64;
    if (address >> 31 == UINT64_MAX >> 31)
        return ARCH_X86_64;
    return address >> 48 == 0xffff ? ARCH_ARM64 : ARCH_UNKNOWN;
}

static enum arch from_path(const char *path)
{
    static const struct {
        const char *part;
        enum arch arch;
    } clues[] = {
        {"/x86_64-linux-", ARCH_X86_64},
        {"/ld-linux-x86-64", ARCH_X86_64},
        {"/ld-musl-x86_64", ARCH_X86_64},
        {"[vsyscall]", ARCH_X86_64},
        {"/aarch64-linux-", ARCH_ARM64},
        {"/ld-linux-aarch64", ARCH_ARM64},
        {"/ld-musl-aarch64", ARCH_ARM64},
        {"/arm-linux-", ARCH_ARM},
        {"/ld-linux-armhf", ARCH_ARM},
        {"/ld-musl-arm", ARCH_ARM},
        {"[sigpage]", ARCH_ARM},
        {"[vectors]", ARCH_ARM},
        {"/riscv64-linux-", ARCH_RISCV64},
        {"/ld-linux-riscv64", ARCH_RISCV64},
        {"/ld-musl-riscv64", ARCH_RISCV64},
        {"/i386-linux-", ARCH_I386},
        {"/ld-musl-i386", ARCH_I386},
    };
    for (size_t i = 0; i < COUNT_OF(clues); i++)
        if (strstr(path, clues[i].part))
            return clues[i].arch;
    return ARCH_UNKNOWN;
}

static enum arch from_file(const struct search_options *search, const char *path)
{
    struct error ignored;
    struct elf_image *image = search->sysroot_count ? NULL : elf_image_open(NULL, path, &ignored);
    for (size_t i = 0; !image && i < search->sysroot_count; i++)
        image = elf_image_open(search->sysroots[i], path, &ignored);
    if (!image)
        return ARCH_UNKNOWN;
    const enum arch arch = image->arch;
    elf_image_close(image);
    return arch;
}

static enum arch from_binaries(struct binary_set *binaries, const struct search_options *search, size_t first)
{
    const size_t count = binary_set_count(binaries);
    enum arch arch = ARCH_UNKNOWN;
    for (size_t i = first; i < count && !arch; i++) {
        const struct binary_identity *recorded = &binary_set_at(binaries, i)->recorded;
        arch = recorded->kind == BINARY_KERNEL ? from_address(recorded->load_address)
                                               : from_path(recorded->path);
    }
    /* Last, because a file of that path on this host may be a stranger. */
    for (size_t i = first; i < count && !arch; i++)
        if (binary_set_at(binaries, i)->recorded.kind == BINARY_FILE)
            arch = from_file(search, binary_set_at(binaries, i)->recorded.path);
    return arch;
}

enum arch arch_guess_update(struct arch_guess *guess, const struct sample *sample,
                            struct binary_set *binaries, const struct search_options *search)
{
    enum arch arch = from_registers(sample->event->user_register_mask);
    if (!arch)
        arch = from_address(sample->ip);
    if (!arch)
        arch = from_binaries(binaries, search, guess->binaries_seen);
    guess->binaries_seen = binary_set_count(binaries);
    /* ARM has as many registers as i386, and is the likelier. */
    if (!arch && sample->event->user_register_mask == 0xffff)
        arch = ARCH_ARM;
    return arch;
}
