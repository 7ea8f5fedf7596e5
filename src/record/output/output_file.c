#include "record/output/output_file.h"

#include "base/file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whether rename() will take the name from whatever has it. */
static bool may_replace(const char *path, bool is_target)
{
    struct stat file, folder;
    if (lstat(path, &file) != 0)
        return true;
    char *folder_path = path_folder(path);
    const bool is_sticky = stat(folder_path, &folder) == 0 && folder.st_mode & S_ISVTX;
    free(folder_path);
    const uid_t user = geteuid();
    const bool is_anothers = is_sticky && user && user != file.st_uid && user != folder.st_uid;
    errno = is_anothers ? EPERM : EISDIR;
    return !is_anothers && !(is_target && S_ISDIR(file.st_mode));
}

/* The file gets its name only once the command runs, or days later: too late to learn that it cannot. */
static bool check_renaming(const struct output_file *file, struct error *error)
{
    const char *path = file->sink.final_path;
    char *old_path = format_string("%s.old", path);
    const bool is_possible =
        (may_replace(path, false) && (!output_file_would_displace(file) || may_replace(old_path, true))) ||
        fail_errno(error, "cannot rename %s to %s", path, old_path);
    free(old_path);
    return is_possible;
}

bool output_file_init(struct output_file *file, const char *path, const struct record_options *options,
                      struct error *error)
{
    *file = (struct output_file){0};
    struct sink *sink = &file->sink;
    /* Private, as snapshots hold whatever the programs had on their stacks. */
    if (!sink_open_with(sink, path, SINK_PRIVATE | SINK_KEEPS_OLD, error))
        return false;
    if (isatty(sink->descriptor))
        return fail(error,
                    "%s is a terminal: send the recording to a pipe or a file (with ssh, leave out -t)",
                    sink->name);
    struct stat status;
    file->may_stall =
        fstat(sink->descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    const struct writer_options format = {.is_pipe = !sink_is_seekable(sink),
                                          .compression_level = options->compression_level,
                                          .early_features = true,
                                          .max_size = options->max_size};
    file->writer = writer_create(&format, &sink->buffer);
    return format.is_pipe || check_renaming(file, error);
}

void output_file_deinit(struct output_file *file)
{
    writer_destroy(file->writer);
    file->writer = NULL;
    sink_abandon(&file->sink);
}

bool output_file_would_displace(const struct output_file *file)
{
    struct stat earlier;
    return sink_is_seekable(&file->sink) && !file->sink.is_published &&
           stat(file->sink.final_path, &earlier) == 0 && earlier.st_size;
}

bool output_file_send(struct output_file *file)
{
    struct sink *sink = &file->sink;
    if (!file->may_stall || sink->write_errno)
        return sink_flush(sink);
    const size_t before = sink->buffer.size;
    if (!file_write_ready(sink->descriptor, &sink->buffer))
        sink->write_errno = errno;
    sink->written += before - sink->buffer.size;
    return !sink->write_errno;
}

bool output_file_complete(struct output_file *file, struct stop_request *stop, struct error *error)
{
    struct sink *sink = &file->sink;
    const struct span header = writer_finish(file->writer);
    if (header.size)
        sink_patch(sink, 0, header);
    while (sink->buffer.size && output_file_send(file))
        if (sink->buffer.size && !signals_await_room(stop, sink->descriptor))
            return fail(error, "the reader of %s has not taken the end of the recording", sink->name);
    return !sink->write_errno || sink_fail(sink, error);
}
