#include "record/output/window.h"

#include "base/array.h"

enum {
    /* A piece is an eighth of a small window, so as to compress well, and a thirty-second of a large one. */
    FEWEST_PIECES = 8,
    MOST_PIECES = 32,
    GOOD_PIECE_SIZE = 64 << 10,
    /* Only a flush tells how large a piece has become. This many times its size go in between two. */
    FLUSH_FACTOR = 2,
};

struct piece {
    uint8_t *bytes;
    size_t size;
    uint64_t samples;
    uint32_t epoch;
};

struct window {
    struct sideband *sideband;
    size_t limit, piece_limit;
    ARRAY(struct piece) pieces; /* oldest first */
    size_t size;                /* of those */

    struct writer *writer;
    struct buffer open; /* the piece that is being made */
    size_t unflushed_size;
    uint64_t open_samples;
    uint32_t open_epoch;
};

struct window *window_create(size_t size, int compression_level, struct sideband *sideband)
{
    struct window *window = allocate(1, sizeof *window);
    window->sideband = sideband;
    window->limit = size;
    window->piece_limit = MAX(size / MOST_PIECES, MIN(size / FEWEST_PIECES, GOOD_PIECE_SIZE));
    window->writer = writer_create(
        &(struct writer_options){.is_headless = true, .compression_level = compression_level}, &window->open);
    window->open_epoch = sideband_next_epoch(sideband);
    return window;
}

void window_destroy(struct window *window)
{
    if (!window)
        return;
    array_for_each (piece, &window->pieces)
        free(piece->bytes);
    array_deinit(&window->pieces);
    writer_destroy(window->writer);
    buffer_deinit(&window->open);
    free(window);
}

static uint32_t first_epoch(const struct window *window)
{
    return window->pieces.count ? window->pieces.items[0].epoch : window->open_epoch;
}

static void drop_oldest(struct window *window)
{
    struct piece *pieces = window->pieces.items;
    window->size -= pieces[0].size;
    free(pieces[0].bytes);
    memmove(pieces, pieces + 1, --window->pieces.count * sizeof *pieces);
}

static void close_piece(struct window *window)
{
    writer_end_frame(window->writer);
    window->unflushed_size = 0;
    if (!window->open.size)
        return;
    array_push(&window->pieces, (struct piece){copy_bytes(window->open.data, window->open.size),
                                               window->open.size, window->open_samples, window->open_epoch});
    window->size += window->open.size;
    window->open.size = 0;
    window->open_samples = 0;
    window->open_epoch = sideband_next_epoch(window->sideband);
    while (window->size > window->limit && window->pieces.count > 1)
        drop_oldest(window);
    sideband_give_up_before(window->sideband, first_epoch(window));
}

void window_add(struct window *window, const struct span *pieces, size_t count)
{
    writer_add_pieces(window->writer, pieces, count);
    window->open_samples += is_sample(pieces[0]);
    for (size_t i = 0; i < count; i++)
        window->unflushed_size += pieces[i].size;
    if (window->unflushed_size / FLUSH_FACTOR >= window->piece_limit) {
        writer_flush(window->writer);
        window->unflushed_size = 0;
    }
    if (window->open.size >= window->piece_limit)
        close_piece(window);
}

void window_write(struct window *window, struct output_file *file)
{
    close_piece(window);
    sideband_write(window->sideband, first_epoch(window), file->writer);
    array_for_each (piece, &window->pieces) {
        writer_add_encoded(file->writer, (struct span){piece->bytes, piece->size});
        file->samples += piece->samples;
        output_file_send(file);
    }
}

void window_clear(struct window *window)
{
    while (window->pieces.count)
        drop_oldest(window);
    sideband_give_up_before(window->sideband, first_epoch(window));
}
