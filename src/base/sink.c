#include "base/sink.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_draft(struct sink *sink)
{
    /* A nameless file vanishes however the program ends. Naming it later goes through /proc. */
    if (access("/proc/self/fd", F_OK) == 0) {
        char *folder = path_folder(sink->final_path);
        const int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
        free(folder);
        if (descriptor >= 0)
            return descriptor;
    }
    char *path = path_for_draft(sink->final_path);
    const int descriptor = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        sink->visible_draft = path;
    else
        free(path);
    return descriptor;
}

bool sink_open(struct sink *sink, const char *path, struct error *error)
{
    const int inherited = file_inherited(path, STDOUT_FILENO);
    *sink = (struct sink){.name = copy_string(inherited == STDOUT_FILENO ? "standard output" : path)};
    struct stat existing;
    if (inherited >= 0) {
        sink->descriptor = fcntl(inherited, F_DUPFD_CLOEXEC, 3);
    } else if (stat(path, &existing) != 0) {
        sink->final_path = errno == ENOENT ? copy_string(path) : NULL;
        sink->descriptor = sink->final_path ? open_draft(sink) : -1;
    } else if (!S_ISREG(existing.st_mode)) {
        sink->descriptor = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else {
        sink->final_path = realpath(path, NULL); /* write through a symbolic link, not over it */
        /* rename() would replace even a file that is protected. */
        sink->descriptor = sink->final_path && access(path, W_OK) == 0 ? open_draft(sink) : -1;
        if (sink->descriptor >= 0)
            fchmod(sink->descriptor, existing.st_mode & 0777);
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

static bool name_draft(struct sink *sink)
{
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", sink->descriptor);
    char *path = path_for_draft(sink->final_path);
    if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0) {
        free(path);
        return false;
    }
    sink->visible_draft = path;
    return true;
}

static bool publish(struct sink *sink)
{
    if (sink->final_path && !sink->visible_draft && !name_draft(sink))
        return false;
    const int descriptor = sink->descriptor;
    sink->descriptor = -1;
    if (close(descriptor) != 0) /* network file systems report a full disk only here */
        return false;
    if (sink->final_path && rename(sink->visible_draft, sink->final_path) != 0)
        return false;
    free(sink->visible_draft);
    sink->visible_draft = NULL;
    return true;
}

bool sink_commit(struct sink *sink, struct error *error)
{
    if (sink_flush(sink) && !publish(sink))
        sink->write_errno = errno;
    errno = sink->write_errno;
    const bool whole = !errno || fail_errno(error, "cannot write %s", sink->name);
    sink_abandon(sink);
    return whole;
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
