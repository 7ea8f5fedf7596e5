#include "remote/download.h"

#include "base/file.h"
#include "base/memory.h"
#include "locate/search/cache_alias.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MAX_REFUSAL_SIZE = 100
};

struct offer {
    uint64_t size;
    struct build_id id;
};

static bool fail_as_answered(const struct packet *packet, struct error *error)
{
    if (packet->kind != PACKET_REFUSAL || !packet->payload.size)
        return fail(error, "the board's answer makes no sense");
    return fail(error, "%.*s", (int)MIN(packet->payload.size, MAX_REFUSAL_SIZE),
                (const char *)packet->payload.data);
}

static bool ask(struct channel *channel, const struct binary *binary, struct offer *offer,
                struct error *error)
{
    const struct binary_identity *recorded = &binary->recorded;
    struct buffer request = {0};
    packet_append_number(&request, (uint32_t)recorded->pid);
    packet_append_number(&request, recorded->inode);
    packet_append_number(&request, recorded->build_id.size);
    buffer_append(&request, recorded->build_id.bytes, recorded->build_id.size);
    buffer_append(&request, recorded->path, binary_path_length(binary));
    channel_send(channel, PACKET_WANT, buffer_span(&request));
    buffer_deinit(&request);

    struct packet packet;
    do /* pieces of a file that was given up may still come */
        if (!channel_await(channel, &packet))
            return fail(error, "the link was lost");
    while (packet.kind == PACKET_PIECE);
    if (packet.kind != PACKET_OFFER)
        return fail_as_answered(&packet, error);
    struct cursor cursor = cursor_little_endian(packet.payload);
    offer->size = cursor_u64(&cursor);
    offer->id = build_id_from_bytes(cursor_take(&cursor, cursor_left(&cursor)));
    return (offer->id.size &&
            (!recorded->build_id.size || build_id_matches(&offer->id, &recorded->build_id))) ||
           fail_as_answered(&packet, error);
}

static bool receive_piece(struct channel *channel, uint64_t *left, uint8_t *piece, int file,
                          struct error *error)
{
    struct packet packet;
    if (!channel_await(channel, &packet))
        return fail(error, "the link was lost");
    const size_t size =
        ZSTD_decompress(piece, (size_t)MIN(*left, PIECE_SIZE), packet.payload.data, packet.payload.size);
    if (packet.kind != PACKET_PIECE || ZSTD_isError(size) || !size)
        return fail_as_answered(&packet, error);
    *left -= size;
    return file_write_all(file, (struct span){piece, size}) || fail_errno(error, "cannot hold it in memory");
}

static bool receive(struct channel *channel, const struct offer *offer, const struct binary *binary,
                    struct buildid_cache *cache, struct error *error)
{
    if (offer->size > cache->limit)
        return fail(error, "it is larger than the cache's limit; raise that with --buildid-cache=SIZE");
    const int file = memfd_create("binary", MFD_CLOEXEC);
    if (file < 0)
        return fail_errno(error, "cannot hold it in memory");
    channel_send(channel, PACKET_GET, (struct span){0});
    uint8_t *piece = allocate(PIECE_SIZE, 1);
    bool is_whole = true;
    for (uint64_t left = offer->size; is_whole && left;)
        is_whole = receive_piece(channel, &left, piece, file, error);
    const struct build_id *recorded = &binary->recorded.build_id;
    is_whole = is_whole && buildid_cache_add(cache, recorded->size ? recorded : &offer->id,
                                             binary->recorded.path, file, error);
    free(piece);
    close(file);
    return is_whole;
}

bool download(struct channel *channel, const struct binary *binary, const struct target *target,
              struct buildid_cache *cache, uint64_t *size, struct error *error)
{
    const bool has_id = binary->recorded.build_id.size;
    char *alias = has_id ? NULL : cache_alias_path(cache->folder, &binary->recorded, target);
    if (!has_id && !alias)
        return fail(error, "it has no build-id, and the board's kernel is too old to tell it by");
    struct offer offer = {0};
    bool is_kept = ask(channel, binary, &offer, error);
    const bool is_new = is_kept && (has_id || !buildid_cache_use(cache, &offer.id));
    if (is_new)
        is_kept = receive(channel, &offer, binary, cache, error);
    if (is_kept && alias)
        is_kept = buildid_cache_add_alias(&offer.id, alias, error);
    *size = is_new ? offer.size : 0;
    free(alias);
    return is_kept;
}
