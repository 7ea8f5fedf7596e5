#include "symbol/time_limit.h"

#include <pthread.h>
#include <setjmp.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK = 100000000, /* nanoseconds */
};

struct time_limit {
    sigjmp_buf way_out;
    volatile sig_atomic_t is_late, is_over;
};

static bool is_enabled;

/* The first tick only asks, since the work may be inside malloc(). By the second, it is caught in a loop. */
static void note_tick(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    struct time_limit *limit = info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER || limit->is_over)
        return;
    if (limit->is_late) {
        limit->is_over = true;
        siglongjmp(limit->way_out, 1);
    }
    limit->is_late = true;
}

void time_limits_enable(void)
{
    /* With SA_NODEFER, the way out has no mask to restore. */
    const struct sigaction action = {.sa_sigaction = note_tick,
                                     .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
    sigaction(SIGVTALRM, &action, NULL);
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGVTALRM);
    pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
    is_enabled = true;
}

static bool start_and_run(timer_t timer, struct time_limit *limit, limited_work *work, void *context)
{
    if (sigsetjmp(limit->way_out, false))
        return false;
    timer_settime(timer, 0, &(struct itimerspec){{0, TICK}, {0, TICK}}, NULL);
    const bool is_done = work(context, &limit->is_late);
    limit->is_over = true;
    return is_done;
}

bool time_limit_run(limited_work *work, void *context)
{
    struct time_limit limit = {0};
    struct sigevent tick = {
        .sigev_value.sival_ptr = &limit, .sigev_signo = SIGVTALRM, .sigev_notify = SIGEV_THREAD_ID};
    tick._sigev_un._tid = gettid(); /* glibc has no other name for it */
    timer_t timer;
    if (!is_enabled || timer_create(CLOCK_THREAD_CPUTIME_ID, &tick, &timer) != 0)
        return work(context, &limit.is_late);
    const bool is_done = start_and_run(timer, &limit, work, context);
    timer_delete(timer);
    return is_done;
}
