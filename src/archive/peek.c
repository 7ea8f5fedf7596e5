#include "archive/peek.h"

#include "archive/extract.h"
#include "archive/tar.h"
#include "base/buffer.h"
#include "input/decompress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_BLOCK_SIZE = 1 << 20, /* bzip2 yields nothing before it has a whole block */
    PAUSE_MILLISECONDS = 5,
};

static ssize_t peek_pipe(int descriptor, uint8_t *bytes, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    ssize_t got = tee(descriptor, ends[1], size, 0);
    if (got > 0)
        got = read(ends[0], bytes, (size_t)got);
    close(ends[0]);
    close(ends[1]);
    return got;
}

static void peek(int descriptor, mode_t mode, size_t size, struct buffer *start)
{
    start->size = 0;
    uint8_t *bytes = buffer_extend(start, size);
    const ssize_t got = S_ISFIFO(mode)   ? peek_pipe(descriptor, bytes, size)
                        : S_ISSOCK(mode) ? recv(descriptor, bytes, size, MSG_PEEK)
                        : S_ISREG(mode)  ? pread(descriptor, bytes, size, lseek(descriptor, 0, SEEK_CUR))
                                         : 0;
    start->size = (size_t)MAX(got, 0);
}

static bool starts_recording(struct span start)
{
    return span_starts_with(start, span_of_string("PERFILE")) ||
           span_starts_with(start, span_of_string("2ELIFREP"));
}

static bool may_grow(int descriptor)
{
    struct pollfd hangup = {.fd = descriptor, .events = POLLRDHUP};
    return poll(&hangup, 1, PAUSE_MILLISECONDS) == 0;
}

/* An archive's first header is in a compressed frame of its own, so 512 bytes of a stream are enough. */
bool peek_is_tar_file(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    /* A stream that does not block would look empty. */
    while (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, -1) < 0 && errno == EINTR)
        ;
    struct buffer start = {0};
    for (bool is_last = S_ISREG(status.st_mode);; is_last = !may_grow(descriptor)) {
        peek(descriptor, status.st_mode, TAR_BLOCK_SIZE, &start);
        if (is_last || !start.size || start.size == TAR_BLOCK_SIZE || starts_recording(buffer_span(&start)))
            break;
    }
    if (compression_of(buffer_span(&start)) != COMPRESSION_NONE)
        peek(descriptor, status.st_mode, LARGEST_BLOCK_SIZE, &start);
    const bool is_tar = starts_tar_file(buffer_span(&start));
    buffer_deinit(&start);
    return is_tar;
}
