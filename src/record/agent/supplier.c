#include "record/agent/supplier.h"

#include "base/file.h"
#include "base/memory.h"
#include "record/cache/buildid_cache.h"
#include "record/capture/file_ids.h"
#include "record/capture/file_routes.h"
#include "record/system/machine.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 1,
};

struct request {
    uint32_t pid;
    struct task_mapping mapping;
    struct build_id id;
};

void supplier_deinit(struct supplier *supplier)
{
    if (supplier->size)
        close(supplier->descriptor);
    *supplier = (struct supplier){0};
}

/* Null if the file was offered; otherwise why not. Takes over `path`. */
static const char *try_offer(struct supplier *supplier, const struct request *request, enum file_route route,
                             char *path, struct channel *channel)
{
    const int descriptor = file_open_regular(NULL, path);
    const int cause = errno;
    free(path);
    if (descriptor < 0)
        return strerror(cause);
    struct stat status;
    const struct build_id found = file_read_build_id(descriptor);
    const bool is_right = fstat(descriptor, &status) == 0 &&
                          (request->id.size ? build_id_matches(&found, &request->id)
                                            : file_route_is_right(route, &status, &request->mapping));
    const struct build_id id = is_right ? buildid_cache_id_of(descriptor) : (struct build_id){0};
    if (!id.size) {
        close(descriptor);
        return is_right ? "it is no ELF file" : "it is no longer the file that ran";
    }
    *supplier = (struct supplier){.descriptor = descriptor, .size = (uint64_t)status.st_size};
    struct buffer offer = {0};
    packet_append_number(&offer, supplier->size);
    buffer_append(&offer, id.bytes, id.size);
    channel_send(channel, PACKET_OFFER, buffer_span(&offer));
    buffer_deinit(&offer);
    return NULL;
}

/* A library that was replaced can be had only by its address in a process that still maps it. */
static void find_address(struct request *request)
{
    struct buffer text = {0};
    machine_read(&text, "/proc/%u/maps", request->pid);
    struct span maps = buffer_span(&text);
    const struct span wanted = request->mapping.path;
    for (struct task_mapping mapping; !request->mapping.size && task_mapping_take(&maps, &mapping);) {
        if (span_equals(span_slice(mapping.path, 0, wanted.size), wanted) &&
            span_is(span_from(mapping.path, wanted.size), " (deleted)")) {
            request->mapping.start = mapping.start;
            request->mapping.size = mapping.size;
        }
    }
    buffer_deinit(&text);
}

void supplier_offer(struct supplier *supplier, struct span payload, struct channel *channel)
{
    supplier_deinit(supplier);
    struct cursor cursor = cursor_little_endian(payload);
    struct request request = {.pid = (uint32_t)cursor_u64(&cursor)};
    request.mapping.inode = cursor_u64(&cursor);
    request.id = build_id_from_bytes(cursor_take(&cursor, cursor_u64(&cursor)));
    request.mapping.path = cursor_take(&cursor, cursor_left(&cursor));

    /* With -a, the recorder is sampled too, and its file has no name any more. */
    if (request.id.size &&
        !try_offer(supplier, &request, ROUTE_EXECUTABLE, copy_string("/proc/self/exe"), channel))
        return;
    find_address(&request);
    const char *refusal = NULL;
    for (enum file_route route = 0; route < ROUTE_COUNT; route++)
        if (!(refusal = try_offer(supplier, &request, route,
                                  file_route_path(route, request.pid, &request.mapping), channel)))
            return;
    channel_send(channel, PACKET_REFUSAL, span_of_string(refusal));
}

void supplier_send_piece(struct supplier *supplier, struct channel *channel)
{
    const size_t wanted = (size_t)MIN(supplier->size - supplier->sent, PIECE_SIZE);
    const size_t room = ZSTD_compressBound(wanted);
    uint8_t *plain = reallocate(NULL, wanted + room, 1), *packed = plain + wanted;
    const ssize_t size = pread(supplier->descriptor, plain, wanted, (off_t)supplier->sent);
    if (size > 0) {
        const size_t packed_size = ZSTD_compress(packed, room, plain, (size_t)size, COMPRESSION_LEVEL);
        if (ZSTD_isError(packed_size))
            out_of_memory();
        channel_send(channel, PACKET_PIECE, (struct span){packed, packed_size});
        supplier->sent += (size_t)size;
    } else {
        channel_send(channel, PACKET_REFUSAL, span_of_string(size ? strerror(errno) : "it has shrunk"));
    }
    free(plain);
    if (size <= 0 || supplier->sent == supplier->size)
        supplier_deinit(supplier);
}
