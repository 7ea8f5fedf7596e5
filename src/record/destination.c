#include "record/destination.h"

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

static int open_draft(struct destination *destination, const char *path)
{
    char *target = realpath(path, NULL); /* write through a symbolic link, not over it */
    destination->path = target ? target : copy_string(path);
    char *draft_path = path_for_draft(destination->path);
    /* Only for its owner: snapshots hold whatever the programs had on their stacks. */
    const int descriptor = open(draft_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        destination->draft_path = draft_path;
    else
        free(draft_path);
    return descriptor;
}

bool destination_init(struct destination *destination, const char *path, struct error *error)
{
    *destination = (struct destination){.name = path, .is_stream = true};
    struct stat existing;
    if (is_standard_output(path)) {
        destination->name = "standard output";
        destination->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    } else if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        destination->descriptor = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else {
        destination->is_stream = false;
        destination->descriptor = open_draft(destination, path);
    }
    if (destination->descriptor < 0)
        return fail_errno(error, "cannot write %s", destination->name);
    return !isatty(destination->descriptor) ||
           fail(error, "%s is a terminal: send the recording to a pipe or a file (with ssh, leave out -t)",
                destination->name);
}

void destination_deinit(struct destination *destination)
{
    if (destination->name && destination->descriptor >= 0)
        close(destination->descriptor);
    if (destination->draft_path)
        unlink(destination->draft_path);
    free(destination->draft_path);
    free(destination->path);
    buffer_deinit(&destination->buffer);
    *destination = (struct destination){0};
}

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

bool destination_publish(struct destination *destination, struct error *error)
{
    if (destination->is_stream)
        return true;
    if (!keep_old_file(destination->path, error))
        return false;
    if (rename(destination->draft_path, destination->path) != 0)
        return fail_errno(error, "cannot write %s", destination->name);
    free(destination->draft_path);
    destination->draft_path = NULL;
    return true;
}

static bool fail_to_write(const struct destination *destination, struct error *error)
{
    fail_errno(error, "cannot write %s", destination->name);
    if (!destination->is_stream && !destination->draft_path)
        fail(error, "%s; the samples written until then can still be read", error->message);
    return false;
}

bool destination_write(struct destination *destination, struct error *error)
{
    const struct span bytes = buffer_span(&destination->buffer);
    destination->buffer.size = 0;
    destination->size += bytes.size;
    return file_write_all(destination->descriptor, bytes) || fail_to_write(destination, error);
}

bool destination_fail_as_unread(const struct destination *destination, struct error *error)
{
    errno = EPIPE;
    return fail_to_write(destination, error);
}

bool destination_finish(struct destination *destination, struct span header, struct error *error)
{
    if (!destination_write(destination, error))
        return false;
    const int descriptor = destination->descriptor;
    if (header.size && (lseek(descriptor, 0, SEEK_SET) != 0 || !file_write_all(descriptor, header)))
        return fail_to_write(destination, error);
    destination->descriptor = -1;
    return close(descriptor) == 0 ||
           fail_to_write(destination, error); /* NFS tells of a full disk only now */
}
