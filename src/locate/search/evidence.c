#include "locate/search/evidence.h"

#include "base/file.h"
#include "locate/jitted_file.h"

#include <elf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

bool machine_fits(const struct binary_files *files, const struct elf_image *image)
{
    const struct binary_identity *recorded = &files->visible.recorded;
    enum arch arch = files->set->target.arch;
    if (recorded->kind == BINARY_VDSO) {
        if (image->is_64_bit == recorded->is_32_bit)
            return false;
        const struct elf_image *program =
            !arch && files->first_with_inode ? binary_code(files->first_with_inode) : NULL;
        arch = program ? program->arch : arch;
    }
    return arch == ARCH_UNKNOWN || image->arch == arch || (image->arch && image->arch == arch_compat(arch));
}

static uint64_t round_up(uint64_t value, uint64_t page)
{
    return (value + page - 1) & ~(page - 1);
}

/* A loader maps each segment by itself, but may first map the span of all of them to reserve it. */
static bool mapping_fits_pages(const struct binary_identity *recorded, const struct elf_image *image,
                               uint64_t page)
{
    uint64_t lowest = UINT64_MAX, highest = 0;
    bool starts_a_segment = false;
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct elf_segment *segment = &image->segments[i];
        if (segment->type != PT_LOAD)
            continue;
        lowest = MIN(lowest, segment->address & ~(page - 1));
        highest = MAX(highest, segment->address + segment->memory_size);
        const uint64_t offset = image->container_offset + segment->offset, start = offset & ~(page - 1);
        const uint64_t end = round_up(offset + segment->file_size, page);
        if (recorded->mapped_offset == start && recorded->mapped_size == end - start)
            return true;
        /* The rest of a segment whose first pages the program has remapped. */
        if (segment->flags & PF_X && recorded->mapped_offset > start &&
            recorded->mapped_offset + recorded->mapped_size == end)
            return true;
        starts_a_segment |= recorded->mapped_offset == start;
    }
    return starts_a_segment && (recorded->mapped_size == round_up(highest, page) - lowest ||
                                recorded->mapped_size == round_up(image->file.size, page));
}

bool size_fits(const struct binary_identity *recorded, const struct elf_image *image)
{
    if (recorded->kind != BINARY_FILE || !recorded->mapped_size)
        return true;
    if (binary_is_jitted_file(recorded))
        return jitted_file_fits(recorded, image);
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4)
        if (mapping_fits_pages(recorded, image, page))
            return true;
    return false;
}

/* File systems reuse an inode at once for a file that replaces another, but count its generations. */
static bool generation_fits(const struct binary_identity *recorded, const char *path)
{
    /* `perf inject --jit` makes up a generation. */
    const int descriptor =
        recorded->inode_generation && !binary_is_jitted_file(recorded) ? file_open_regular(NULL, path) : -1;
    if (descriptor < 0)
        return true;
    union {
        uint32_t value;
        long room; /* the request is declared with a long, and answered with an int */
    } generation = {0};
    const bool is_known = ioctl(descriptor, FS_IOC_GETVERSION, &generation) == 0 && generation.value;
    close(descriptor);
    return !is_known || generation.value == (uint32_t)recorded->inode_generation;
}

/* Devices are not compared, and neither are the upper halves of inodes: overlayfs and btrfs show stat()
 * others than the kernel records. */
enum verdict judge_original(const struct binary_files *files, const char *path)
{
    const struct binary_identity *recorded = &files->visible.recorded;
    struct stat status;
    if (stat(path, &status) != 0)
        return VERDICT_UNREADABLE;
    if (recorded->inode &&
        ((uint32_t)status.st_ino != (uint32_t)recorded->inode || !generation_fits(recorded, path)))
        return VERDICT_OTHER_INODE;
    const struct timespec end = files->set->recorded_until, changed = status.st_mtim;
    const bool is_newer =
        changed.tv_sec != end.tv_sec ? changed.tv_sec > end.tv_sec : changed.tv_nsec > end.tv_nsec;
    return end.tv_sec && is_newer ? VERDICT_NEWER : VERDICT_TAKEN;
}

/* A debug folder may well hold the very place that the program ran from, and was then rebuilt in. */
static bool lies_where_it_ran(const struct binary_files *files, const struct elf_image *image)
{
    struct stat found, original;
    return files->visible.recorded.kind == BINARY_FILE && !files->set->options.sysroot_count &&
           target_may_be_this_host(&files->set->target) && stat(image->path, &found) == 0 &&
           stat(files->visible.recorded.path, &original) == 0 && found.st_dev == original.st_dev &&
           found.st_ino == original.st_ino;
}

enum verdict judge_without_id(const struct binary_files *files, enum trust trust,
                              const struct elf_image *image)
{
    const struct binary_identity *recorded = &files->visible.recorded;
    const struct binary_set *set = files->set;
    if (trust == TRUST_GIVEN && lies_where_it_ran(files, image))
        trust = TRUST_HOST;
    if (trust != TRUST_GIVEN && recorded->kind != BINARY_FILE)
        return was_recorded_here(files) ? VERDICT_TAKEN : VERDICT_UNPROVEN;
    if (trust == TRUST_GUESS && (set->options.sysroot_count || !recorded->inode))
        return VERDICT_UNPROVEN;
    if (trust != TRUST_GIVEN) {
        const enum verdict verdict = judge_original(files, image->path);
        if (verdict != VERDICT_TAKEN || target_may_be_this_host(&set->target))
            return verdict;
    } else if (!recorded->inode) {
        /* Tools that convert other formats to perf.data give neither inodes nor a loader's sizes. */
        return recorded->mapped_offset < image->container_offset + image->file.size ||
                       recorded->kind != BINARY_FILE
                   ? VERDICT_TAKEN
                   : VERDICT_OTHER_SIZE;
    }
    return size_fits(recorded, image) ? VERDICT_TAKEN : VERDICT_OTHER_SIZE;
}

bool was_recorded_here(const struct binary_files *files)
{
    const struct binary_set *set = files->set;
    if (set->options.sysroot_count || !target_may_be_this_host(&set->target))
        return false;
    if (set->target.hostname && set->target.kernel_release)
        return true;
    /* A recording that was cut short names no machine, but a program on the same disk and inode does. */
    const struct binary_identity *program =
        files->first_with_inode ? &files->first_with_inode->recorded : NULL;
    struct stat status;
    return program && stat(program->path, &status) == 0 && status.st_ino == program->inode &&
           status.st_dev == makedev(program->device_major, program->device_minor);
}
