#include "archive/pack.h"

#include "archive/format.h"
#include "archive/tar.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/intern.h"
#include "base/shard_names.h"
#include "jit/jit.h"
#include "locate/manifest.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    CHUNK_SIZE = 256 << 10,
    MAX_KEPT_NAME_SIZE = 64,
    COMPRESSING_THREADS = 2,
};

struct packer {
    struct sink *sink;
    ZSTD_CCtx *zstd;
    struct interner contents; /* a key for each file under files/, whose number is in its name */
    struct interner jit_names;
    struct buffer manifest;
    bool has_failed;
    struct error *error;
};

static void compress(struct packer *packer, struct span bytes, ZSTD_EndDirective directive)
{
    struct buffer *out = &packer->sink->buffer;
    ZSTD_inBuffer input = {bytes.data, bytes.size, 0};
    for (size_t pending = 1;
         !packer->has_failed && (directive == ZSTD_e_end ? pending : input.size - input.pos);) {
        ZSTD_outBuffer output = {buffer_extend(out, CHUNK_SIZE), CHUNK_SIZE, 0};
        pending = ZSTD_compressStream2(packer->zstd, &output, &input, directive);
        out->size -= CHUNK_SIZE - output.pos;
        if (ZSTD_isError(pending)) {
            packer->has_failed =
                !fail(packer->error, "cannot compress the archive: %s", ZSTD_getErrorName(pending));
        } else if (!sink_drain(packer->sink)) {
            packer->has_failed = !sink_fail(packer->sink, packer->error);
        }
    }
}

static void add_zeroes(struct packer *packer, size_t count)
{
    static const uint8_t zeroes[2 * TAR_BLOCK_SIZE];
    compress(packer, (struct span){zeroes, count}, ZSTD_e_continue);
}

static void add_header(struct packer *packer, const char *name, uint64_t size)
{
    if (strlen(name) > TAR_NAME_SIZE)
        packer->has_failed = !fail(packer->error, "cannot pack %s: its name is too long", name);
    uint8_t block[TAR_BLOCK_SIZE];
    tar_header_encode(name, size, block);
    compress(packer, (struct span){block, sizeof block}, ZSTD_e_continue);
}

static void add_bytes(struct packer *packer, const char *name, struct span bytes)
{
    add_header(packer, name, bytes.size);
    compress(packer, bytes, ZSTD_e_continue);
    add_zeroes(packer, tar_padding(bytes.size));
}

static void copy_file(struct packer *packer, int descriptor, const char *path, uint64_t size)
{
    uint8_t *chunk = reallocate(NULL, CHUNK_SIZE, 1);
    while (size && !packer->has_failed) {
        const ssize_t got = file_read_some(descriptor, chunk, (size_t)MIN(size, CHUNK_SIZE));
        if (got > 0) {
            compress(packer, (struct span){chunk, (size_t)got}, ZSTD_e_continue);
            size -= (size_t)got;
        } else if (got == 0) {
            packer->has_failed = !fail(packer->error, "%s shrank while it was being packed", path);
        } else {
            packer->has_failed = !fail_errno(packer->error, "cannot read %s", path);
        }
    }
    free(chunk);
}

static void add_file(struct packer *packer, const char *name, const char *path)
{
    const int descriptor = file_open_regular(NULL, path);
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0) {
        add_header(packer, name, (uint64_t)status.st_size);
        copy_file(packer, descriptor, path, (uint64_t)status.st_size);
        add_zeroes(packer, tar_padding((uint64_t)status.st_size));
    } else {
        packer->has_failed = !fail_errno(packer->error, "cannot read %s", path);
    }
    if (descriptor >= 0)
        close(descriptor);
}

static void add_recording(struct packer *packer, const char *path)
{
    char *folder = recording_folder(path);
    struct folder_listing listing = {0};
    if (!folder || !folder_list(folder, strcmp, &listing))
        add_file(packer, ARCHIVE_RECORDING_MEMBER, path);
    array_for_each (part, &listing.paths) {
        char *name = format_string(ARCHIVE_RECORDING_MEMBER "/%s", path_name(*part));
        if (is_header_or_shard_name(path_name(*part)))
            add_file(packer, name, *part);
        free(name);
    }
    folder_listing_deinit(&listing);
    free(folder);
}

/* Adds what the attempt took, unless that is in already. Returns the member's name: free it. */
static char *add_found_file(struct packer *packer, const struct attempt *attempt)
{
    char *key = format_string("%s %zu %s", build_id_format(&attempt->build_id).hex, attempt->content.size,
                              attempt->place);
    const size_t known = packer->contents.keys.count;
    const uint32_t number = intern(&packer->contents, key, strlen(key));
    free(key);
    char *name = format_string(ARCHIVE_FILES_FOLDER "/%u-%.*s", number + 1, MAX_KEPT_NAME_SIZE,
                               path_name(attempt->place));
    for (char *at = name + sizeof ARCHIVE_FILES_FOLDER; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(".+-", *at))
            *at = '_';
    if (number == known)
        add_bytes(packer, name, attempt->content);
    return name;
}

static void add_trail(struct packer *packer, const struct binary *binary, const struct trail *trail)
{
    if (trail->attempts.count)
        manifest_append_heading(&packer->manifest, binary, trail);
    for (size_t i = 0; i < trail->attempts.count; i++) {
        const struct attempt *attempt = &trail->attempts.items[i];
        char *member = attempt->verdict == VERDICT_TAKEN ? add_found_file(packer, attempt) : NULL;
        manifest_append_attempt(
            &packer->manifest,
            &(struct stored_attempt){attempt->place, member, attempt->verdict, attempt->build_id});
        free(member);
    }
}

static void add_jit_file(void *context, const char *host_path, const char *name)
{
    struct packer *packer = context;
    char *member = format_string(ARCHIVE_JIT_FOLDER "/%s", name);
    const size_t known = packer->jit_names.keys.count;
    if (intern(&packer->jit_names, name, strlen(name)) == known)
        add_file(packer, member, host_path);
    free(member);
}

static void add_binary(struct packer *packer, struct binary *binary)
{
    const struct trail *trail;
    for (size_t i = 0; (trail = binary_trail(binary, i)); i++)
        add_trail(packer, binary, trail);
    if (binary->jit)
        jit_list_files(binary->jit, add_jit_file, packer);
}

bool pack_archive(const char *recording, struct binary_set *binaries, struct sink *sink,
                  struct packed *packed, struct error *error)
{
    struct packer packer = {.sink = sink, .zstd = ZSTD_createCCtx(), .error = error};
    if (!packer.zstd)
        out_of_memory();
    ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_nbWorkers, COMPRESSING_THREADS); /* if it has threads */

    /* In a frame of its own, as unspool 0.1.0 tells an archive on a pipe by its first 512 bytes. */
    char *version = format_string("%d\n", ARCHIVE_VERSION);
    add_bytes(&packer, ARCHIVE_VERSION_MEMBER, span_of_string(version));
    compress(&packer, (struct span){0}, ZSTD_e_end);
    free(version);

    add_recording(&packer, recording);
    for (size_t i = 0; i < binary_set_count(binaries); i++)
        add_binary(&packer, binary_set_at(binaries, i));
    add_bytes(&packer, MANIFEST_NAME, buffer_span(&packer.manifest));
    add_zeroes(&packer, 2 * TAR_BLOCK_SIZE);
    compress(&packer, (struct span){0}, ZSTD_e_end);

    packed->files = packer.contents.keys.count + packer.jit_names.keys.count;
    packed->size = sink->written + sink->buffer.size;
    ZSTD_freeCCtx(packer.zstd);
    interner_deinit(&packer.contents);
    interner_deinit(&packer.jit_names);
    buffer_deinit(&packer.manifest);
    return !packer.has_failed;
}
