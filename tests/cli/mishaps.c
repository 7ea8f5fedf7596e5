/* Preloaded, it brings about one mishap. MISHAP says which: "open:WORD" and "mmap:WORD" run out of
 * descriptors or of address space at each file with WORD in its path, and "mkdtemp" is a Ctrl-C just as a
 * folder is made. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
static bool is_due(const char *call, const char *path)
{
    const char *mishap = getenv("MISHAP");
    return mishap && strncmp(mishap, call, strlen(call)) == 0 && strstr(path, mishap + strlen(call));
}

int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const unsigned mode = va_arg(arguments, unsigned);
    va_end(arguments);
    int (*real)(const char *, int, ...) = (int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64");
    if (!is_due("open:", path))
        return real(path, flags, mode);
    errno = EMFILE;
    return -1;
}

void *mmap64(void *place, size_t size, int protection, int flags, int descriptor, off64_t offset)
{
    char link[32], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) > 0 && is_due("mmap:", path)) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    typedef void *mapper(void *, size_t, int, int, int, off_t);
    return ((mapper *)dlsym(RTLD_NEXT, "mmap64"))(place, size, protection, flags, descriptor, offset);
}

char *mkdtemp(char *name)
{
    char *made = ((char *(*)(char *))dlsym(RTLD_NEXT, "mkdtemp"))(name);
    if (is_due("mkdtemp", ""))
        kill(0, SIGINT);
    return made;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
