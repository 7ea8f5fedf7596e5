#include "base/sink.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_standard_output(const char *path)
{
    return file_inherited(path, STDOUT_FILENO) == STDOUT_FILENO;
}

static int open_inherited(int descriptor)
{
    /* One that closes on exec was not inherited: the program has opened it for something else. */
    if (fcntl(descriptor, F_GETFD) == 0)
        return fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    errno = EBADF;
    return -1;
}

static int open_draft(struct sink *sink)
{
    const mode_t mode = sink->flags & SINK_PRIVATE ? 0600 : 0666;
    /* A nameless file vanishes however the program ends. Naming it later goes through /proc. */
    if (access("/proc/self/fd", F_OK) == 0) {
        char *folder = path_folder(sink->final_path);
        const int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
        free(folder);
        if (descriptor >= 0)
            return descriptor;
    }
    char *path = path_for_draft(sink->final_path);
    const int descriptor = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor >= 0)
        sink->visible_draft = path;
    else
        free(path);
    return descriptor;
}

static int open_successor(struct sink *sink, const char *path, mode_t mode)
{
    sink->final_path = realpath(path, NULL); /* write through a symbolic link, not over it */
    /* rename() would replace even a file that is protected. */
    if (!sink->final_path || (!(sink->flags & SINK_KEEPS_OLD) && access(path, W_OK) != 0))
        return -1;
    const int descriptor = open_draft(sink);
    if (descriptor >= 0 && !(sink->flags & SINK_PRIVATE))
        fchmod(descriptor, mode & 0777);
    return descriptor;
}

bool sink_open_with(struct sink *sink, const char *path, unsigned flags, struct error *error)
{
    const int inherited = file_inherited(path, STDOUT_FILENO);
    *sink = (struct sink){.name = copy_string(is_standard_output(path) ? "standard output" : path),
                          .flags = flags};
    struct stat existing;
    if (inherited >= 0) {
        sink->descriptor = open_inherited(inherited);
    } else if (stat(path, &existing) != 0) {
        sink->final_path = errno == ENOENT ? copy_string(path) : NULL;
        sink->descriptor = sink->final_path ? open_draft(sink) : -1;
    } else if (!S_ISREG(existing.st_mode)) {
        sink->descriptor = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else {
        sink->descriptor = open_successor(sink, path, existing.st_mode);
    }
    if (sink->descriptor >= 0)
        return true;
    fail_errno(error, "cannot write %s", sink->name);
    sink_abandon(sink);
    return false;
}

bool sink_flush(struct sink *sink)
{
    if (!sink->write_errno && !file_write_all(sink->descriptor, buffer_span(&sink->buffer)))
        sink->write_errno = errno;
    sink->written += sink->buffer.size;
    sink->buffer.size = 0;
    return !sink->write_errno;
}

bool sink_patch(struct sink *sink, uint64_t offset, struct span bytes)
{
    if (sink_flush(sink) &&
        (lseek(sink->descriptor, (off_t)offset, SEEK_SET) < 0 || !file_write_all(sink->descriptor, bytes) ||
         lseek(sink->descriptor, 0, SEEK_END) < 0))
        sink->write_errno = errno;
    return !sink->write_errno;
}

bool sink_fail(const struct sink *sink, struct error *error)
{
    errno = sink->write_errno;
    fail_errno(error, "cannot write %s", sink->name);
    if (sink->is_published)
        fail(error, "%s; what was written until then can still be read", error->message);
    return false;
}

static bool fail_with_errno(struct sink *sink, struct error *error)
{
    sink->write_errno = errno;
    return sink_fail(sink, error);
}

static bool is_draft(const struct sink *sink)
{
    return sink->final_path && !sink->is_published;
}

/* Flushes, and gives a nameless draft a name to be renamed from. */
static bool finish_draft(struct sink *sink, struct error *error)
{
    if (!sink_flush(sink))
        return sink_fail(sink, error);
    if (!is_draft(sink) || sink->visible_draft)
        return true;
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", sink->descriptor);
    char *path = path_for_draft(sink->final_path);
    if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0) {
        fail_with_errno(sink, error);
        free(path);
        return false;
    }
    sink->visible_draft = path;
    return true;
}

/* An empty file is not worth an earlier ".old". */
static bool keep_old_file(const char *path, struct error *error)
{
    struct stat existing;
    if (stat(path, &existing) != 0 || !existing.st_size)
        return true;
    char *old_path = format_string("%s.old", path);
    const bool is_kept =
        rename(path, old_path) == 0 || fail_errno(error, "cannot rename %s to %s", path, old_path);
    free(old_path);
    return is_kept;
}

static bool rename_draft(struct sink *sink, struct error *error)
{
    if (!is_draft(sink))
        return true;
    if (sink->flags & SINK_KEEPS_OLD && !keep_old_file(sink->final_path, error))
        return false;
    if (rename(sink->visible_draft, sink->final_path) != 0)
        return fail_with_errno(sink, error);
    free(sink->visible_draft);
    sink->visible_draft = NULL;
    sink->is_published = true;
    return true;
}

static bool close_descriptor(struct sink *sink, struct error *error)
{
    const int descriptor = sink->descriptor;
    sink->descriptor = -1;
    /* Network file systems report a full disk only here. */
    return close(descriptor) == 0 || fail_with_errno(sink, error);
}

bool sink_publish(struct sink *sink, struct error *error)
{
    return finish_draft(sink, error) && rename_draft(sink, error);
}

bool sink_commit(struct sink *sink, struct error *error)
{
    const bool is_whole =
        finish_draft(sink, error) && close_descriptor(sink, error) && rename_draft(sink, error);
    sink_abandon(sink);
    return is_whole;
}

void sink_abandon(struct sink *sink)
{
    if (sink->descriptor >= 0)
        close(sink->descriptor);
    if (sink->visible_draft)
        unlink(sink->visible_draft);
    free(sink->visible_draft);
    free(sink->final_path);
    free(sink->name);
    buffer_deinit(&sink->buffer);
    *sink = (struct sink){.descriptor = -1};
}
