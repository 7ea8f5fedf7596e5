#include "base/file.h"

#include "base/memory.h"
#include "base/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* as the kernel allows */
    MAX_DESCRIPTOR_DIGITS = 9,
    READ_SIZE = 64 << 10,
};

static void drop_last_component(struct buffer *resolved, size_t root_size)
{
    while (resolved->size > root_size && resolved->data[--resolved->size] != '/')
        ;
}

char *path_resolve_in_root(const char *root, const char *path)
{
    struct buffer resolved = {0};
    buffer_append_string(&resolved, root);
    while (resolved.size && resolved.data[resolved.size - 1] == '/')
        resolved.size--;
    const size_t root_size = resolved.size;

    char *pending = copy_string(path);
    int links = 0, failure = 0;
    for (const char *at = pending; *at && !failure;) {
        const char *component = at;
        const size_t length = strcspn(at, "/");
        at += length + (at[length] == '/');
        if (length == 0 || (length == 1 && component[0] == '.'))
            continue;
        if (length == 2 && memcmp(component, "..", 2) == 0) {
            drop_last_component(&resolved, root_size);
            continue;
        }
        buffer_append_char(&resolved, '/');
        buffer_append(&resolved, component, length);

        char target[PATH_MAX];
        const ssize_t size = readlink(buffer_string(&resolved), target, sizeof target);
        if (size <= 0) {
            failure = errno == EINVAL ? 0 : errno; /* EINVAL: it exists, and is no link */
            continue;
        }
        if (++links > MAX_LINKS)
            failure = ELOOP;
        drop_last_component(&resolved, root_size);
        if (target[0] == '/')
            resolved.size = root_size;
        char *expanded = format_string("%.*s/%s", (int)size, target, at);
        free(pending);
        at = pending = expanded;
    }
    free(pending);
    if (resolved.size == root_size)
        buffer_append_char(&resolved, '/');
    char *result = failure ? NULL : copy_string(buffer_string(&resolved));
    buffer_deinit(&resolved);
    errno = failure;
    return result;
}

static int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) /* before open(), which a device may act upon */
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        shortage_check(path);
    return descriptor;
}

int file_open_regular(const char *root, const char *path)
{
    if (!root)
        return open_regular(path);
    char *resolved = path_resolve_in_root(root, path);
    const int descriptor = resolved ? open_regular(resolved) : -1;
    free(resolved);
    return descriptor;
}

int file_inherited(const char *path, int for_dash)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char folder[] = "/dev/fd/";
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (strcmp(path, standard[i]) == 0)
            return (int)i;
    if (strncmp(path, folder, sizeof folder - 1) != 0)
        return strcmp(path, "-") == 0 ? for_dash : -1;
    const char *number = path + sizeof folder - 1;
    const size_t digits = strspn(number, "0123456789");
    return digits && digits <= MAX_DESCRIPTOR_DIGITS && !number[digits] ? (int)strtol(number, NULL, 10) : -1;
}

void file_reserve_standard(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", (descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

static int open_nameless(const char *folder)
{
    char *path = format_string("%s/unspool-XXXXXX", folder);
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    free(path);
    return descriptor;
}

int temporary_file_open(void)
{
    const char *chosen = getenv("TMPDIR");
    if (chosen && *chosen)
        return open_nameless(chosen);
    const int descriptor = open_nameless("/var/tmp"); /* first, because /tmp is often memory */
    return descriptor >= 0 ? descriptor : open_nameless("/tmp");
}

bool file_map(int descriptor, const char *name, struct span *bytes)
{
    *bytes = (struct span){0};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    if (status.st_size == 0)
        return true;
    if ((uint64_t)status.st_size > SIZE_MAX / 2) {
        errno = EFBIG;
        return false;
    }
    const void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED) {
        shortage_check(name);
        return false;
    }
    *bytes = (struct span){data, (size_t)status.st_size};
    return true;
}

void file_unmap(struct span bytes)
{
    if (bytes.size)
        munmap((void *)bytes.data, bytes.size);
}

/* After a call has failed. A descriptor that was inherited may be one that does not wait by itself. */
static bool await_retry(int descriptor, short event)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, -1);
    return true;
}

ssize_t file_read_some(int descriptor, void *bytes, size_t room)
{
    ssize_t size;
    while ((size = read(descriptor, bytes, room)) < 0 && await_retry(descriptor, POLLIN))
        ;
    return size;
}

/* Not through file_read_some(): a regular file that would have it wait, such as /proc/kmsg, must fail. */
bool file_read_all(int descriptor, size_t limit, struct buffer *contents)
{
    for (const size_t start = contents->size; contents->size - start <= limit;) {
        const ssize_t size = read(descriptor, buffer_extend(contents, READ_SIZE), READ_SIZE);
        contents->size -= READ_SIZE - (size_t)MAX(size, 0);
        if (size == 0)
            return true;
        if (size < 0 && errno != EINTR)
            return false;
    }
    errno = EFBIG;
    return false;
}

bool file_read(const char *root, const char *path, size_t limit, struct buffer *contents)
{
    const int descriptor = file_open_regular(root, path);
    if (descriptor < 0)
        return false;
    const bool whole = file_read_all(descriptor, limit, contents);
    const int cause = errno;
    close(descriptor);
    errno = cause;
    return whole;
}

bool file_write_all(int descriptor, struct span bytes)
{
    while (bytes.size) {
        const ssize_t size = write(descriptor, bytes.data, bytes.size);
        if (size >= 0)
            bytes = span_from(bytes, (size_t)size);
        else if (!await_retry(descriptor, POLLOUT))
            return false;
    }
    return true;
}

bool file_write_ready(int descriptor, struct buffer *pending)
{
    struct pollfd room = {.fd = descriptor, .events = POLLOUT};
    size_t done = 0;
    ssize_t size = 0;
    /* Room in a pipe means room for PIPE_BUF bytes. */
    while (done < pending->size && poll(&room, 1, 0) > 0 &&
           (size = write(descriptor, pending->data + done, MIN(pending->size - done, PIPE_BUF))) >= 0)
        done += (size_t)size;
    buffer_drop_front(pending, done);
    return size >= 0 || errno == EAGAIN || errno == EINTR;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? copy_bytes(path, MAX((size_t)(slash - path), 1)) : copy_string(".");
}

/* Not from the file's own name, which may be as long as a name can be; and pids repeat in containers. */
char *path_for_draft(const char *path)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return format_string("%.*sunspool-%ld-%ld.part", (int)(path_name(path) - path), path, (long)getpid(),
                         (long)now.tv_nsec);
}

char *path_tidy(const char *path)
{
    struct buffer tidy = {0};
    for (const char *at = path; *at; at += strspn(at, "/")) {
        const size_t length = strcspn(at, "/");
        if (length == 2 && memcmp(at, "..", 2) == 0) {
            while (tidy.size && tidy.data[--tidy.size] != '/')
                continue;
        } else if (length > 1 || (length && *at != '.')) {
            buffer_append_string(&tidy, tidy.size || path[0] == '/' ? "/" : "");
            buffer_append(&tidy, at, length);
        }
        at += length;
    }
    char *result = copy_string(buffer_string(&tidy));
    buffer_deinit(&tidy);
    return result;
}
