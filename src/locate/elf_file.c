#include "locate/elf_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "input/decompress.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_EXPANDED_FILE = 512 << 20, /* a module, or MiniDebugInfo */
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

struct elf_image *elf_image_from_bytes(const char *name, struct span bytes, struct error *error)
{
    struct buffer copy = {0};
    if (!expand_file(bytes, &copy))
        copy.size = 0;
    return elf_image_own_copy(name, copy, &expander, error);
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
    if (descriptor < 0 || !file_map(descriptor, found, &mapping)) {
        fail_errno(error, "cannot read %s%s", root ? root : "", path);
    } else if (compression_of(mapping) != COMPRESSION_NONE && strstr(path_name(found), ".ko.")) {
        image = elf_image_from_bytes(found, mapping, error);
        file_unmap(mapping);
    } else {
        image = elf_image_own_mapping(found, mapping, offset, size, &expander, error);
    }
    const int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    free(found);
    errno = cause;
    return image;
}
