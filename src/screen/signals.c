#include "screen/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    SECONDS_TO_COMPLY = 10,
};

/* Handlers have no other place to look. */
static struct {
    int bell;
    atomic_int end;
    atomic_uint asks_to_stop, asks_to_redraw;
    void (*_Atomic last_act)(void);
    struct sigaction earlier[NSIG];
} state;

static void act_last(void)
{
    void (*const last_act)(void) = state.last_act;
    if (last_act)
        last_act();
}

static void raise_with_default_action(int number)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
}

static void note(int number)
{
    const int earlier_errno = errno;
    if (number == SIGTSTP) {
        state.asks_to_stop = true;
    } else if (number == SIGWINCH || number == SIGCONT) {
        state.asks_to_redraw = true;
    } else if (!state.end) {
        state.end = number;
        alarm(SECONDS_TO_COMPLY);
    } else if (number != SIGHUP) { /* which both the kernel and the shell send */
        act_last();
        raise_with_default_action(number);
    }
    eventfd_write(state.bell, 1);
    errno = earlier_errno;
}

static void die(int number, siginfo_t *info, void *context)
{
    act_last();
    const struct sigaction *earlier = &state.earlier[number];
    if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(number, info, context);
    raise_with_default_action(number == SIGALRM && state.end ? state.end : number);
}

/* What is ignored, as under nohup, stays so. */
static void handle(int number, struct sigaction action)
{
    if (sigaction(number, NULL, &state.earlier[number]) == 0 && state.earlier[number].sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

static void listen_for(int number)
{
    handle(number, (struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART});
}

int signals_catch(struct error *error)
{
    static const int noted[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGCONT};
    static const int deadly[] = {SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE, SIGUSR1, SIGSEGV,
                                 SIGUSR2, SIGALRM, SIGXCPU, SIGPROF, SIGIO,  SIGPWR,  SIGSYS};
    state.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (state.bell < 0) {
        fail_errno(error, "cannot wait for signals");
        return -1;
    }
    for (size_t i = 0; i < COUNT_OF(noted); i++)
        listen_for(noted[i]);
    /* On the stack that ASan provides, if it does. */
    const struct sigaction dying = {.sa_sigaction = die, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(deadly); i++)
        handle(deadly[i], dying);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        handle(number, dying);
    return state.bell;
}

void signals_catch_stop(void)
{
    listen_for(SIGTSTP);
}

struct caught_signals signals_take_caught(void)
{
    eventfd_t rings;
    eventfd_read(state.bell, &rings);
    return (struct caught_signals){state.end, atomic_exchange(&state.asks_to_stop, false),
                                   atomic_exchange(&state.asks_to_redraw, false)};
}

void signals_set_last_act(void (*last_act)(void))
{
    state.last_act = last_act;
}

void signals_stop_self(void)
{
    raise_with_default_action(SIGTSTP);
    listen_for(SIGTSTP);
}

void signals_end_as_asked(void)
{
    if (state.end && state.end != SIGINT)
        raise_with_default_action(state.end);
}
