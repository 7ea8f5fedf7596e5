#include "record/sampling/exits.h"

#include "record/sampling/syscall.h"
#include "record/system/machine.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

bool exit_watch_add(struct exit_watch *watch, int tid, bool with_children, int cpu)
{
    const struct perf_event_attr idle = {.type = PERF_TYPE_SOFTWARE,
                                         .size = EVENT_ATTR_SIZE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = true,
                                         .inherit = with_children,
                                         .exclude_kernel = true};
    if (!watch->ring) { /* on the recorder itself, as a thread that has just ended can map none */
        const int owner = event_open(&idle, THIS_TASK, cpu, NO_GROUP);
        if (owner < 0)
            return false;
        array_push(&watch->descriptors, owner);
        watch->first_alive = 1;
        void *ring = mmap(NULL, machine_page_size(), PROT_READ, MAP_SHARED, owner, 0);
        if (ring == MAP_FAILED)
            return false;
        watch->ring = ring;
    }
    const int descriptor = event_open(&idle, tid, cpu, NO_GROUP);
    if (descriptor < 0)
        return false;
    array_push(&watch->descriptors, descriptor);
    return ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, watch->descriptors.items[0]) == 0;
}

void exit_watch_deinit(struct exit_watch *watch)
{
    if (watch->ring)
        munmap(watch->ring, machine_page_size());
    array_for_each (descriptor, &watch->descriptors)
        close(*descriptor);
    array_deinit(&watch->descriptors);
}

int exit_watch_next(struct exit_watch *watch)
{
    for (; watch->first_alive < watch->descriptors.count; watch->first_alive++) {
        struct pollfd state = {.fd = watch->descriptors.items[watch->first_alive]};
        if (poll(&state, 1, 0) <= 0)
            return state.fd;
    }
    return -1;
}
