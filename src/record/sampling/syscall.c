#include "record/sampling/syscall.h"

#include "record/system/machine.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(sizeof(struct perf_event_attr) >= EVENT_ATTR_SIZE,
               "the headers of Linux 5.13 or later are needed");

enum {
    USUAL_PARANOIA = 2
};

int event_open(const struct perf_event_attr *attr, int tid, int cpu, int group)
{
    struct perf_event_attr copy = *attr; /* the kernel writes to one that it finds too large */
    /* The command is forked before any event is opened, so none needs to close on exec. */
    return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, group, 0UL);
}

struct error paranoia_remedy(int level)
{
    struct error remedy;
    const int paranoia = machine_setting("perf_event_paranoid", USUAL_PARANOIA);
    if (paranoia > level && geteuid() != 0)
        fail(&remedy,
             "kernel.perf_event_paranoid is %d; run 'sudo sysctl kernel.perf_event_paranoid=%d', or record "
             "as root",
             paranoia, level);
    else
        fail(&remedy,
             "with kernel.perf_event_paranoid at %d, it takes CAP_PERFMON or a seccomp or security policy "
             "that allows perf_event_open (in Docker, --cap-add PERFMON)",
             paranoia);
    return remedy;
}

static bool fail_for_permission(const struct perf_event_attr *attr, int tid, const char *event_name,
                                struct error *error)
{
    if (attr->type == PERF_TYPE_TRACEPOINT && tid <= THIS_TASK)
        return fail(error, "not allowed to sample %s: %s", event_name, paranoia_remedy(-1).message);
    if (tid == EVERY_TASK)
        return fail(error, "not allowed to record the whole machine: %s", paranoia_remedy(0).message);
    if (tid != THIS_TASK) /* the same event was allowed on the recorder itself */
        return fail(error, "not allowed to record thread %d: record as its user or as root (CAP_SYS_PTRACE)",
                    tid);
    if (!attr->exclude_kernel)
        return fail(error, "not allowed to sample %s in the kernel: %s", event_name,
                    paranoia_remedy(1).message);
    return fail(error, "not allowed to record: %s", paranoia_remedy(USUAL_PARANOIA).message);
}

bool event_fail(const struct perf_event_attr *attr, int tid, const char *event_name, struct error *error)
{
    switch (errno) {
    case EACCES:
    case EPERM:
        return fail_for_permission(attr, tid, event_name, error);
    case ENOSYS:
        return fail(error, "perf_event_open is missing: the kernel needs CONFIG_PERF_EVENTS=y, and an "
                           "emulator or sandbox must pass the call on");
    case EMFILE:
        return fail(error, "too many open files: each event takes one for each thread on each processor; "
                           "raise 'ulimit -Hn', or use -a");
    case EBUSY:
        return fail(error,
                    "cannot sample %s: another program holds the counters; stop it, or use -e cpu-clock",
                    event_name);
    case ENOSPC:
        return fail(error, "cannot sample %s: the processor has no more breakpoints or counters", event_name);
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        if (attr->type == PERF_TYPE_BREAKPOINT && errno == EINVAL)
            return fail(error, "the processor cannot watch %s: mind its alignment, length and access",
                        event_name);
        if (attr->type == PERF_TYPE_TRACEPOINT)
            return fail_errno(error, "this kernel cannot sample the tracepoint %s", event_name);
        if (attr->type != PERF_TYPE_SOFTWARE)
            return fail(error,
                        "this machine has no counter that can sample %s; -e cpu-clock works everywhere",
                        event_name);
        return fail_errno(error, "this kernel cannot sample %s%s", event_name,
                          attr->config == PERF_COUNT_SW_DUMMY ? " (Linux 3.12 or later is needed)" : "");
    default:
        return fail_errno(error, "cannot sample %s", event_name);
    }
}
