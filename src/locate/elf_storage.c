#include "locate/elf_storage.h"

#include "base/file.h"
#include "base/memory.h"
#include "elf/container.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEADERS_SIZE = 16 << 10, /* at either end of a file, as a rule */
    MIN_FENCED_SIZE = 128 << 10,
};

struct storage {
    struct span mapping;
    struct buffer copy; /* holds the file where it is not mapped, or was compressed */
    struct build_id container_id;
};

/* On a fault the kernel also maps the cached pages nearby, megabytes of them, but never past the end of an
 * area. A harmless flag makes `part` an area of its own, which then costs nothing until it is read. */
static void set_fence(struct span part, bool is_raised)
{
    if (part.size < MIN_FENCED_SIZE)
        return;
    const size_t mask = (size_t)sysconf(_SC_PAGESIZE) - 1, lead = -(uintptr_t)part.data & mask;
    madvise((void *)(part.data + lead), (part.size - lead) & ~mask, is_raised ? MADV_DONTDUMP : MADV_DODUMP);
}

/* So that opening a file costs the same whatever the size of its symbol tables. */
static struct elf_image *create_fenced(const char *path, struct span mapping,
                                       const struct elf_expander *expander, struct error *error)
{
    const struct span middle = span_slice(mapping, HEADERS_SIZE, mapping.size - 2 * HEADERS_SIZE);
    set_fence(middle, true);
    struct elf_image *image = elf_image_create(path, mapping, expander, error);
    set_fence(middle, false);
    for (size_t i = 0; image && i < image->section_count; i++) {
        const struct elf_section *section = &image->sections[i];
        if (section->type == SHT_SYMTAB || section->type == SHT_DYNSYM || section->type == SHT_STRTAB)
            set_fence(span_slice(mapping, section->offset, section->size), true);
    }
    return image;
}

static void storage_destroy(struct storage *storage)
{
    buffer_deinit(&storage->copy);
    file_unmap(storage->mapping);
    free(storage);
}

/* Takes over `storage`, also if `image` is null. */
static struct elf_image *attach(struct elf_image *image, struct storage *storage)
{
    if (image) {
        image->owner = storage;
    } else {
        storage_destroy(storage);
        errno = ENOEXEC;
    }
    return image;
}

struct elf_image *elf_image_own_mapping(const char *name, struct span mapping, uint64_t offset, uint64_t size,
                                        const struct elf_expander *expander, struct error *error)
{
    struct storage *storage = allocate(1, sizeof *storage);
    storage->mapping = mapping;
    uint64_t start;
    if (!offset || !elf_find_member(mapping, offset, size, &start) || !start)
        return attach(create_fenced(name, mapping, expander, error), storage);
    struct elf_image *container = elf_image_create(name, mapping, NULL, error);
    if (container)
        storage->container_id = container->build_id;
    elf_image_destroy(container);
    struct elf_image *image = elf_image_create(name, span_from(mapping, start), expander, error);
    if (image)
        image->container_offset = start;
    return attach(image, storage);
}

struct elf_image *elf_image_own_copy(const char *name, struct buffer copy,
                                     const struct elf_expander *expander, struct error *error)
{
    struct storage *storage = allocate(1, sizeof *storage);
    storage->copy = copy;
    return attach(elf_image_create(name, buffer_span(&copy), expander, error), storage);
}

struct span elf_image_outer_bytes(const struct elf_image *image)
{
    const struct storage *storage = image->owner;
    return image->container_offset ? storage->mapping : image->file;
}

const struct build_id *elf_image_outer_id(const struct elf_image *image)
{
    const struct storage *storage = image->owner;
    return image->container_offset ? &storage->container_id : &image->build_id;
}

bool elf_image_has_id(const struct elf_image *image, const struct build_id *id)
{
    return build_id_matches(id, &image->build_id) || build_id_matches(id, elf_image_outer_id(image));
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    struct storage *storage = image->owner;
    elf_image_destroy(image);
    storage_destroy(storage);
}
