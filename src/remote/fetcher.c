#include "remote/fetcher.h"

#include "base/file.h"
#include "remote/download.h"
#include "resolve/resolver.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_TOLD_FAILURES = 10
};

struct fetching {
    struct channel channel;
    struct buildid_cache cache;
    bool keeps_all;
    struct resolver *resolver;
    uint32_t places_seen;
    size_t binaries_seen;
    ARRAY(bool) is_kept; /* by a binary's index */
    size_t files, failures;
    uint64_t bytes;
};

/* Takes over `text`. */
static void note(struct fetching *fetching, char *text)
{
    channel_send(&fetching->channel, PACKET_NOTE, span_of_string(text));
    free(text);
}

static void fetch(void *context, const struct binary *binary)
{
    struct fetching *fetching = context;
    struct error error;
    uint64_t size = 0;
    if (download(&fetching->channel, binary, binary_set_target(resolver_binaries(fetching->resolver)),
                 &fetching->cache, &size, &error)) {
        fetching->files += size != 0;
        fetching->bytes += size;
    } else if (fetching->failures++ < MAX_TOLD_FAILURES) {
        note(fetching, format_string("cannot fetch %s: %s", binary->recorded.path, error.message));
    }
}

/* What this host has at the same path is not fetched, but the recording is to outlive that too. */
static void keep(struct fetching *fetching, struct binary *binary)
{
    if (!binary || binary->recorded.kind != BINARY_FILE)
        return;
    array_extend(&fetching->is_kept, (size_t)binary->module.index + 1);
    if (fetching->is_kept.items[binary->module.index])
        return;
    fetching->is_kept.items[binary->module.index] = true;
    const struct binary_identity *recorded = &binary->recorded;
    if (!binary_code(binary) || !recorded->build_id.size ||
        buildid_cache_use(&fetching->cache, &recorded->build_id))
        return;
    const int own_copy = file_open_regular(NULL, recorded->path);
    struct error ignored;
    if (own_copy < 0 ||
        !buildid_cache_add(&fetching->cache, &recorded->build_id, recorded->path, own_copy, &ignored))
        fetch(fetching, binary);
    if (own_copy >= 0)
        close(own_copy);
}

/* Unwinding has sought most of them already, but a finished chain needs no code until it is named. */
static void seek_new_binaries(struct fetching *fetching)
{
    const struct stacks *stacks = resolver_stacks(fetching->resolver);
    while (fetching->places_seen < stacks_place_count(stacks))
        keep(fetching, stacks_get_place(stacks, fetching->places_seen++).binary);
    const struct binary_set *binaries = resolver_binaries(fetching->resolver);
    while (fetching->keeps_all && fetching->binaries_seen < binary_set_count(binaries))
        keep(fetching, binary_set_at(binaries, fetching->binaries_seen++));
}

/* What is wrong with the stream is for its readers to say. */
static void follow_stream(struct fetching *fetching)
{
    const struct resolver_options options = {
        .input = "-",
        .search = {.is_offline = true, .fetch = fetch, .fetch_context = fetching},
        .frames = FRAMES_OF_EACH_BINARY,
        .adds_waits = true,
        .with_pauses = true,
        .jobs = 1};
    struct error ignored;
    fetching->resolver = resolver_open(&options, warnings_create(), &ignored);
    for (enum pulled pulled = PULLED_SAMPLE; fetching->resolver && pulled != PULLED_END &&
                                             pulled != PULLED_FAILED && channel_flush(&fetching->channel);) {
        struct resolved_sample sample;
        pulled = resolver_pull(fetching->resolver, &sample, &ignored);
        seek_new_binaries(fetching);
        if (pulled == PULLED_PAUSE)
            channel_send_number(&fetching->channel, PACKET_SERVED,
                                resolver_progress(fetching->resolver).bytes_read);
    }
}

static _Noreturn void be_fetcher(int stream, int channel, const struct buildid_cache *cache,
                                 const struct record_options *options)
{
    setpgid(0, 0); /* out of reach of Ctrl-C; it ends with its two descriptors */
    signal(SIGUSR2, SIG_IGN);
    dup2(stream, STDIN_FILENO);
    close(STDOUT_FILENO);
    struct fetching fetching = {.channel = {.input = channel, .output = channel},
                                .cache = *cache,
                                .keeps_all = options->cache.keeps_all};
    follow_stream(&fetching);
    if (fetching.failures > MAX_TOLD_FAILURES)
        note(&fetching, format_string("cannot fetch %zu more", fetching.failures - MAX_TOLD_FAILURES));
    if (fetching.files && !options->quiet)
        note(&fetching,
             format_string("fetched %zu %s, %.1f MB, into the build-id cache", fetching.files,
                           fetching.files == 1 ? "binary" : "binaries", (double)fetching.bytes / (1 << 20)));
    channel_flush(&fetching.channel);
    _exit(0);
}

bool fetcher_start(struct fetcher *fetcher, const struct buildid_cache *cache,
                   const struct record_options *options, struct error *error)
{
    int stream[2] = {-1, -1}, channel[2] = {-1, -1};
    const bool has_sockets = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) == 0 &&
                             socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0;
    const pid_t pid = has_sockets ? fork() : -1;
    if (pid == 0) {
        close(stream[0]);
        close(channel[0]);
        be_fetcher(stream[1], channel[1], cache, options);
    }
    const bool is_started = pid > 0 || fail_errno(error, "cannot start a process");
    close(stream[1]);
    close(channel[1]);
    *fetcher = (struct fetcher){pid, {.input = channel[0], .output = channel[0]}, .stream = stream[0]};
    return is_started;
}

void fetcher_end(struct fetcher *fetcher)
{
    if (!fetcher->pid)
        return;
    if (fetcher->pid > 0) {
        kill(fetcher->pid, SIGKILL);
        waitpid(fetcher->pid, NULL, 0);
    }
    fetcher_end_stream(fetcher);
    close(fetcher->channel.input);
    channel_deinit(&fetcher->channel);
    *fetcher = (struct fetcher){0};
}

void fetcher_feed(struct fetcher *fetcher, struct span bytes)
{
    const ssize_t size = send(fetcher->stream, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    fetcher->fed += (size_t)MAX(size, 0);
}

void fetcher_end_stream(struct fetcher *fetcher)
{
    if (fetcher->stream >= 0)
        close(fetcher->stream);
    fetcher->stream = -1;
}
