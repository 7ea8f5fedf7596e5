/* Preloaded into the recorder, it makes perf_event_open act as another kernel would. PICKY_KERNEL says which:
 * "linux-3.14", "linux-4.19", "no-snapshots", "user-only", "slow", or an errno for every call. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refusal(const char *kernel, const struct perf_event_attr *attr)
{
    const int is_new = attr->build_id || attr->read_format > 15;
    if (attr->type != PERF_TYPE_SOFTWARE)
        return ENOENT;
    if (strcmp(kernel, "linux-3.14") == 0)
        return is_new || attr->use_clockid || attr->mmap2 || attr->comm_exec || attr->context_switch ? EINVAL
                                                                                                     : 0;
    if (strcmp(kernel, "linux-4.19") == 0)
        return is_new ? EINVAL : 0;
    if (strcmp(kernel, "no-snapshots") == 0)
        return attr->sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER) ? ENOSYS : 0;
    if (strcmp(kernel, "user-only") == 0)
        return attr->exclude_kernel ? 0 : EACCES;
    if (strcmp(kernel, "slow") == 0)
        return usleep(2000);
    return (int)strtol(kernel, NULL, 10);
}

long syscall(long number, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    const char *kernel = getenv("PICKY_KERNEL");
    const int cause = number == SYS_perf_event_open && kernel ? refusal(kernel, (const void *)words[0]) : 0;
    if (cause) {
        errno = cause;
        return -1;
    }
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
