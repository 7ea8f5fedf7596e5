/* The input is a tar file, compressed or not. It is unpacked, and read as a manifest too. */
#include "fuzz/fuzz.h"

#include "archive/extract.h"
#include "archive/scratch.h"
#include "archive/tar.h"
#include "base/file.h"
#include "base/memory.h"
#include "input/decompress.h"
#include "locate/manifest.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECKSUM_OFFSET = 148,
    CHECKSUM_SIZE = 8,
    MAGIC_OFFSET = 257,
    MAX_EXPANDED_SIZE = 4 << 20,
};

/* Without this, hardly any change to a header would get past its checksum. */
static void repair_checksums(uint8_t *data, size_t size)
{
    for (; size >= TAR_BLOCK_SIZE; data += TAR_BLOCK_SIZE, size -= TAR_BLOCK_SIZE) {
        if (memcmp(data + MAGIC_OFFSET, "ustar", 5) != 0)
            continue;
        memset(data + CHECKSUM_OFFSET, ' ', CHECKSUM_SIZE);
        unsigned sum = 0;
        for (size_t i = 0; i < TAR_BLOCK_SIZE; i++)
            sum += data[i];
        snprintf((char *)data + CHECKSUM_OFFSET, CHECKSUM_SIZE, "%06o", sum);
    }
}

static bool is_bomb(struct span input)
{
    struct buffer expanded = {0};
    decompress(compression_of(input), input, MAX_EXPANDED_SIZE, &expanded);
    const bool is_too_large = expanded.size > MAX_EXPANDED_SIZE;
    buffer_deinit(&expanded);
    return is_too_large;
}

static void unpack(struct span input, const char *outer)
{
    char *folder = format_string("%s/inner", outer);
    const int descriptor = memfd_create("input", 0);
    if (mkdir(folder, 0700) != 0 || !file_write_all(descriptor, input) || lseek(descriptor, 0, SEEK_SET) != 0)
        abort();
    struct error error;
    extract_tar_file(descriptor, "input", folder, &error);
    manifest_destroy(manifest_read(folder, &error));
    close(descriptor);
    remove_tree(folder);
    free(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *copy = copy_bytes(data, size);
    repair_checksums(copy, size);
    const struct span input = {copy, size};
    if (starts_tar_file(input) && !is_bomb(input)) {
        char outer[] = "/tmp/unspool-fuzz-XXXXXX";
        if (!mkdtemp(outer))
            abort();
        unpack(input, outer);
        if (rmdir(outer) != 0) /* something was written beside the folder */
            abort();
    }
    free(copy);
    return 0;
}
