#include "locate/elf_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "elf/container.h"
#include "input/decompress.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_EXPANDED_FILE = 512 << 20, /* a module, or MiniDebugInfo */
    HEADERS_SIZE = 16 << 10,       /* at either end of a file, as a rule */
    MIN_FENCED_SIZE = 128 << 10,
};

struct storage {
    struct span mapping;
    struct buffer copy; /* holds the file where it is not mapped, or was compressed */
    struct build_id container_id;
};

static bool expand_section(enum elf_compression compression, struct span packed, uint8_t *output, size_t size)
{
    return decompress_exactly(compression == ELF_COMPRESSION_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_ZLIB,
                              packed, output, size);
}

static bool expand_file(struct span packed, struct buffer *output)
{
    return decompress(packed, MAX_EXPANDED_FILE, output);
}

static const struct elf_expander expander = {expand_section, expand_file};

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
static struct elf_image *create_fenced(const char *path, struct span mapping, struct error *error)
{
    const struct span middle = span_slice(mapping, HEADERS_SIZE, mapping.size - 2 * HEADERS_SIZE);
    set_fence(middle, true);
    struct elf_image *image = elf_image_create(path, mapping, &expander, error);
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

/* Takes over `mapping`, in which case `bytes` is the same. */
static struct elf_image *create_owning(const char *path, struct span bytes, struct span mapping,
                                       struct error *error)
{
    struct storage *storage = allocate(1, sizeof *storage);
    storage->mapping = mapping;
    const bool is_packed_module =
        compression_of(bytes) != COMPRESSION_NONE && strstr(path_name(path), ".ko.");
    struct elf_image *image = (is_packed_module || !mapping.size) && expand_file(bytes, &storage->copy)
                                  ? elf_image_create(path, buffer_span(&storage->copy), &expander, error)
                                  : create_fenced(path, mapping, error);
    if (image) {
        image->owner = storage;
    } else {
        storage_destroy(storage);
        errno = ENOEXEC;
    }
    return image;
}

/* Takes over `mapping`. */
static struct elf_image *create_member(const char *path, struct span mapping, uint64_t start,
                                       struct error *error)
{
    struct storage *storage = allocate(1, sizeof *storage);
    storage->mapping = mapping;
    struct elf_image *container = elf_image_create(path, mapping, NULL, error);
    if (container)
        storage->container_id = container->build_id;
    elf_image_destroy(container);
    struct elf_image *image = elf_image_create(path, span_from(mapping, start), &expander, error);
    image->container_offset = start;
    image->owner = storage;
    return image;
}

struct elf_image *elf_image_open(const char *root, const char *path, struct error *error)
{
    return elf_image_open_mapped(root, path, 0, 0, error);
}

struct elf_image *elf_image_open_mapped(const char *root, const char *path, uint64_t offset, uint64_t size,
                                        struct error *error)
{
    char *found = root ? path_resolve_in_root(root, path) : copy_string(path);
    const int descriptor = found ? file_open_regular(NULL, found) : -1;
    struct span mapping;
    struct elf_image *image = NULL;
    uint64_t start;
    if (descriptor < 0 || !file_map(descriptor, &mapping))
        fail_errno(error, "cannot read %s%s", root ? root : "", path);
    else if (offset && elf_find_member(mapping, offset, size, &start) && start)
        image = create_member(found, mapping, start, error);
    else
        image = create_owning(found, mapping, mapping, error);
    const int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    free(found);
    errno = cause;
    return image;
}

struct elf_image *elf_image_from_bytes(const char *name, struct span bytes, struct error *error)
{
    return create_owning(name, bytes, (struct span){0}, error);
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

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    struct storage *storage = image->owner;
    elf_image_destroy(image);
    storage_destroy(storage);
}
