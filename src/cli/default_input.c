/* A pipe on standard input need not hold a recording: it may be that of ssh, a build server or a loop. */
#include "cli/default_input.h"

#include "cli/messages.h"
#include "cli/recordings.h"
#include "input/decompressor.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define USUAL_FILE "perf.data"

enum {
    PATIENCE = 1000, /* milliseconds */
    TAR_MAGIC_OFFSET = 257,
    PEEKED_SIZE = 512,
};

static bool await_input(int timeout)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout) > 0;
}

static struct span peek(uint8_t room[PEEKED_SIZE])
{
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return (struct span){0};
    ssize_t size = tee(STDIN_FILENO, copy[1], PEEKED_SIZE, SPLICE_F_NONBLOCK);
    size = size > 0 ? read(copy[0], room, (size_t)size) : 0;
    close(copy[0]);
    close(copy[1]);
    return (struct span){room, (size_t)MAX(size, 0)};
}

static bool starts_recording(struct span start)
{
    return span_starts_with(start, span_of_string("PERFILE2")) ||
           span_starts_with(start, span_of_string("2ELIFREP")) || compression_of(start) != COMPRESSION_NONE ||
           span_starts_with(span_from(start, TAR_MAGIC_OFFSET), span_of_string("ustar"));
}

const char *default_input_choose(bool is_quiet)
{
    if (!recording_is_pipe("-"))
        return USUAL_FILE;
    const bool has_file = access(USUAL_FILE, F_OK) == 0;
    /* The recorder may be behind a prompt for a password. Only a script must not be kept waiting. */
    if (!await_input(PATIENCE) && (!has_file || isatty(STDERR_FILENO))) {
        if (has_file)
            say("waiting for a recording on standard input; -i " USUAL_FILE " reads that file instead");
        await_input(-1);
    }
    uint8_t room[PEEKED_SIZE];
    const struct span start = peek(room);
    if (starts_recording(start)) {
        if (has_file && !is_quiet)
            say("reading standard input, as with -i -, and not " USUAL_FILE);
        return "-";
    }
    if (has_file && !start.size) /* even -q does not hide that the result may be of an earlier run */
        say("reading " USUAL_FILE ", as the pipe on standard input has nothing; -i - or -i " USUAL_FILE
            " chooses");
    return USUAL_FILE;
}
