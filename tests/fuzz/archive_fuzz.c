/* The input is a tar file, compressed or not. It is unpacked, and read as a manifest too. */
#include "fuzz/fuzz.h"

#include "archive/extract.h"
#include "archive/scratch.h"
#include "archive/tar.h"
#include "base/file.h"
#include "base/memory.h"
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

static struct input *input_of(struct span bytes)
{
    const int descriptor = memfd_create("input", 0);
    if (!file_write_all(descriptor, bytes) || lseek(descriptor, 0, SEEK_SET) != 0)
        abort();
    return input_create(descriptor);
}

static bool is_small_tar_file(struct span bytes)
{
    struct input *input = input_of(bytes);
    uint8_t *expanded = reallocate(NULL, MAX_EXPANDED_SIZE, 1);
    const bool is_wanted =
        is_tar_file(input) && input_read(input, expanded, MAX_EXPANDED_SIZE) < MAX_EXPANDED_SIZE;
    free(expanded);
    input_destroy(input);
    return is_wanted;
}

static void unpack(struct span input, const char *outer)
{
    char *folder = format_string("%s/inner", outer);
    if (mkdir(folder, 0700) != 0)
        abort();
    struct error error;
    struct input *tar = input_of(input);
    extract_tar_file(tar, "input", folder, &error);
    manifest_destroy(manifest_read(folder, &error));
    input_destroy(tar);
    remove_tree(folder);
    free(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *copy = copy_bytes(data, size);
    repair_checksums(copy, size);
    const struct span input = {copy, size};
    if (is_small_tar_file(input)) {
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
