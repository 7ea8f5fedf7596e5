#include "input/input.h"

#include "base/file.h"
#include "base/memory.h"
#include "input/decompressor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 128 << 10,
    SMALL_READ = 4096,
    PIPE_SIZE = 1 << 20,
    PATIENCE_MS = 20,
    MAX_LEVELS = 5, /* a file can be made that expands to itself */
    /* Snapshots of an idle program shrink some hundred times; only a made-up file does far better. */
    MAX_EXPANSION = 4096,
    EXPANSION_ALLOWANCE = 64 << 20,
};

/* The first level is the descriptor's bytes. Each further one is what the one before it expands to. */
struct input_level {
    struct decompressor *decompressor;
    uint8_t *buffer;
    struct span unread; /* in `buffer` */
    uint64_t produced;
};

struct input {
    int descriptor;
    int read_errno;
    bool has_ended; /* the descriptor has */
    bool is_limited, has_expanded_too_far, has_too_many_levels;
    size_t top;
    struct input_level levels[MAX_LEVELS];
};

static size_t read_descriptor(struct input *input, uint8_t *bytes, size_t room)
{
    const ssize_t size = input->has_ended ? 0 : file_read_some(input->descriptor, bytes, room);
    input->has_ended = size <= 0;
    if (size < 0)
        input->read_errno = errno;
    return (size_t)MAX(size, 0);
}

/* The bytes of a level that follow its unread ones. */
static size_t produce(struct input *input, size_t depth, uint8_t *bytes, size_t room)
{
    struct input_level *level = &input->levels[depth];
    size_t size = depth ? 0 : read_descriptor(input, bytes, room);
    while (depth && !input->has_expanded_too_far) {
        struct input_level *below = level - 1;
        size = decompressor_run(level->decompressor, &below->unread, bytes, room);
        if (size || decompressor_damage(level->decompressor))
            break;
        below->unread = (struct span){below->buffer, produce(input, depth - 1, below->buffer, BUFFER_SIZE)};
        if (!below->unread.size)
            break;
    }
    level->produced += size;
    /* What is itself compressed shrinks no further, whatever it holds. */
    if ((input->is_limited || depth < input->top) &&
        level->produced > input->levels[0].produced * MAX_EXPANSION + EXPANSION_ALLOWANCE)
        input->has_expanded_too_far = true;
    return input->has_expanded_too_far ? 0 : size;
}

struct span input_peek(struct input *input, size_t size)
{
    struct input_level *level = &input->levels[input->top];
    size_t filled = level->unread.size;
    if (filled && filled < size)
        memmove(level->buffer, level->unread.data, filled);
    for (size_t got = 1; got && filled < size;) {
        got = produce(input, input->top, level->buffer + filled, size - filled);
        filled += got;
        level->unread = (struct span){level->buffer, filled};
    }
    return span_slice(level->unread, 0, MIN(filled, size));
}

struct input *input_create(int descriptor)
{
    struct input *input = allocate(1, sizeof *input);
    input->descriptor = descriptor;
    fcntl(descriptor, F_SETPIPE_SZ, PIPE_SIZE); /* fewer task switches, where it is allowed */
    for (;;) {
        input->levels[input->top].buffer = reallocate(NULL, BUFFER_SIZE, 1);
        const enum compression compression = compression_of(input_peek(input, COMPRESSION_MAGIC_SIZE));
        input->has_too_many_levels = compression != COMPRESSION_NONE && input->top + 1 == MAX_LEVELS;
        if (compression == COMPRESSION_NONE || input->has_too_many_levels)
            return input;
        input->levels[++input->top].decompressor = decompressor_create(compression);
    }
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    for (size_t depth = 0; depth <= input->top; depth++) {
        decompressor_destroy(input->levels[depth].decompressor);
        free(input->levels[depth].buffer);
    }
    close(input->descriptor);
    free(input);
}

void input_limit_expansion(struct input *input)
{
    input->is_limited = true;
}

size_t input_read_some(struct input *input, uint8_t *bytes, size_t room)
{
    struct input_level *level = &input->levels[input->top];
    if (!level->unread.size && !input->top && room <= SMALL_READ) /* spares system calls */
        level->unread = (struct span){level->buffer, produce(input, 0, level->buffer, BUFFER_SIZE)};
    if (!level->unread.size)
        return produce(input, input->top, bytes, room);
    const size_t size = MIN(room, level->unread.size);
    memcpy(bytes, level->unread.data, size);
    level->unread = span_from(level->unread, size);
    return size;
}

size_t input_read(struct input *input, uint8_t *bytes, size_t size)
{
    size_t filled = 0;
    for (size_t got = 1; got && filled < size; filled += got)
        got = input_read_some(input, bytes + filled, size - filled);
    return filled;
}

bool input_is_ready(const struct input *input)
{
    for (size_t depth = 0; depth <= input->top; depth++) {
        const struct input_level *level = &input->levels[depth];
        if (level->unread.size || (depth && decompressor_may_hold_output(level->decompressor)))
            return true;
    }
    return poll(&(struct pollfd){.fd = input->descriptor, .events = POLLIN}, 1, PATIENCE_MS) > 0;
}

bool input_is_compressed(const struct input *input)
{
    return input->top > 0;
}

bool input_check(const struct input *input, const char *name, struct error *error)
{
    if (input->has_expanded_too_far)
        return fail(error, "%s inflates to over %d times its size, which no recording does", name,
                    MAX_EXPANSION);
    if (input->has_too_many_levels)
        return fail(error, "%s is compressed more than %d times over; decompress it first", name,
                    MAX_LEVELS - 1);
    if (!input->read_errno)
        return true;
    errno = input->read_errno;
    return fail_errno(error, "cannot read %s", name);
}

const char *input_damage(const struct input *input)
{
    const char *damage = NULL;
    for (size_t depth = 1; depth <= input->top && !damage; depth++)
        damage = decompressor_damage(input->levels[depth].decompressor);
    return damage;
}

bool input_is_done(const struct input *input)
{
    bool is_done = input->has_ended && !input->read_errno && !input->has_expanded_too_far;
    for (size_t depth = 0; depth <= input->top; depth++) {
        const struct input_level *level = &input->levels[depth];
        is_done &= !level->unread.size && (!depth || decompressor_is_done(level->decompressor));
    }
    return is_done;
}
