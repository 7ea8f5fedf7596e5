#include "archive/pack.h"
#include "archive/scratch.h"

#include "base/file.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "store/names.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 256 << 10,
};

static bool copy_standard_input(const char *path, struct error *error)
{
    struct sink copy;
    if (!sink_open(&copy, path, error))
        return false;
    ssize_t size;
    do {
        size = file_read_some(STDIN_FILENO, buffer_extend(&copy.buffer, CHUNK_SIZE), CHUNK_SIZE);
        copy.buffer.size -= CHUNK_SIZE - (size_t)MAX(size, 0);
    } while (size > 0 && sink_drain(&copy));
    if (size >= 0)
        return sink_commit(&copy, error);
    fail_errno(error, "cannot read the recording");
    sink_abandon(&copy);
    return false;
}

static bool is_stream(const char *input)
{
    struct stat status;
    if (strcmp(input, "-") == 0)
        return !isatty(STDIN_FILENO); /* which is refused later */
    return stat(input, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static bool read_as_standard_input(const char *path, struct error *error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const bool ok =
        (descriptor >= 0 && dup2(descriptor, STDIN_FILENO) >= 0) || fail_errno(error, "cannot read %s", path);
    if (descriptor > STDIN_FILENO)
        close(descriptor);
    return ok;
}

/* The recording is read twice, to learn what it needs and to pack it. So a stream is kept in a file, which
 * then takes the place of standard input. */
static bool keep_stream(struct invocation *invocation, struct scratch *scratch, char **path,
                        struct error *error)
{
    const char *input = invocation->resolving.input;
    if (!is_stream(input))
        return true;
    if ((strcmp(input, "-") != 0 && !read_as_standard_input(input, error)) || !scratch_init(scratch, error))
        return false;
    invocation->resolving.input = "-";
    *path = format_string("%s/stream", scratch->path);
    return copy_standard_input(*path, error) && read_as_standard_input(*path, error);
}

/* Asks for all that any command could: the files that this finds are the ones to pack. Returns how many
 * binaries have none. */
static size_t resolve_everything(const struct invocation *invocation, const struct resolver *resolver)
{
    const struct symbol_options options = {.inline_frames = true, .lines = true};
    struct names *names = names_create(resolver, &options, invocation->warnings);
    const struct stacks *stacks = resolver_stacks(resolver);
    bool *is_seen = allocate(binary_set_count(resolver_binaries(resolver)), sizeof *is_seen);
    size_t missing = 0;
    for (uint32_t i = 0; i < stacks_place_count(stacks); i++) {
        names_of_place(names, i);
        struct binary *binary = stacks_get_place(stacks, i).binary;
        if (!binary || is_seen[binary->module.index])
            continue;
        is_seen[binary->module.index] = true;
        binary_debug_file(binary);
        missing += binary->recorded.kind == BINARY_FILE && !binary_code(binary);
    }
    free(is_seen);
    names_destroy(names);
    return missing;
}

static bool write_archive(const struct invocation *invocation, struct resolver *resolver, const char *stream,
                          struct error *error)
{
    struct sink sink;
    if (!invocation_open_output(invocation, true, &sink, error))
        return false;
    struct packed packed;
    const bool is_read = invocation_read_all(invocation, resolver, error);
    const size_t missing = is_read ? resolve_everything(invocation, resolver) : 0;
    const char *recording = binary_set_target(resolver_binaries(resolver))->recording_path;
    if (!is_read ||
        !pack_archive(recording ? recording : stream, resolver_binaries(resolver), &sink, &packed, error)) {
        sink_abandon(&sink);
        return false;
    }
    if (!sink_commit(&sink, error))
        return false;
    if (missing)
        warnings_add(invocation->warnings, "the archive lacks %zu %s that could not be found", missing,
                     missing == 1 ? "binary" : "binaries");
    if (!invocation->quiet)
        say("packed the recording and %zu %s into %.1f MB", packed.files,
            packed.files == 1 ? "file" : "files", (double)packed.size / 1e6);
    return true;
}

static enum exit_status run(struct invocation *invocation)
{
    if (!invocation->output)
        return invocation_misused(invocation, "name the archive with -o, as in -o profile.tar.zst");
    invocation->resolving.frames = FRAMES_OF_EACH_STACK;
    struct error error;
    struct scratch scratch = {0};
    char *stream = NULL;
    struct resolver *resolver = keep_stream(invocation, &scratch, &stream, &error)
                                    ? resolver_open(&invocation->resolving, invocation->warnings, &error)
                                    : NULL;
    const enum exit_status status = resolver && write_archive(invocation, resolver, stream, &error)
                                        ? invocation_done(invocation, resolver)
                                        : invocation_failed(invocation, &error);
    resolver_close(resolver);
    scratch_deinit(&scratch);
    free(stream);
    return status;
}

const struct command command_archive = {
    .name = "archive",
    .rank = 80,
    .summary = "pack a recording with all the files that resolve it",
    .usage = "-o FILE [OPTION...] [RECORDING]",
    .description =
        "Writes one .tar.zst file with the recording and every file that its stacks need: binaries, "
        "debug files, the vDSO, kernel symbols and the maps of generated code.\n\n"
        "Every command takes the archive in place of a recording, and gives the same output on a "
        "machine that has nothing else. It then looks at none of that machine's own files.",
    .examples = "# Pack a board's recording, to attach it to a bug report\n"
                "unspool archive --sysroot rootfs --debug-dir build -o slow-start.tar.zst perf.data\n"
                "# Read it anywhere\n"
                "unspool report slow-start.tar.zst",
    .groups = OPTIONS_INPUT | OPTIONS_OUTPUT,
    .run = run,
};
