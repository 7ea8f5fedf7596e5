#include "record/system/signals.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    PATIENCE = 2000 /* milliseconds */
};

static int open_and_block(const sigset_t *signals, struct error *error)
{
    const int descriptor = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        fail_errno(error, "cannot wait for signals");
    else
        sigprocmask(SIG_BLOCK, signals, NULL);
    return descriptor;
}

int signals_open(struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaddset(&signals, SIGHUP);
    const int descriptor = open_and_block(&signals, error);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return descriptor;
}

int signals_take(int descriptor)
{
    int stop = 0;
    for (struct signalfd_siginfo signal; read(descriptor, &signal, sizeof signal) > 0;)
        if (signal.ssi_signo != SIGCHLD)
            stop = (int)signal.ssi_signo;
    return stop;
}

int signals_open_switch(struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR2);
    return open_and_block(&signals, error);
}

bool signals_await_room(struct stop_request *stop, int descriptor)
{
    struct pollfd watches[] = {{.fd = descriptor, .events = POLLOUT},
                               {.fd = stop->signals, .events = POLLIN}};
    while (poll(watches, 2, stop->signal ? PATIENCE : -1) != 0) {
        if (watches[0].revents)
            return true;
        const int signal = signals_take(stop->signals);
        if (signal && stop->signal)
            break;
        stop->signal = signal ? signal : stop->signal;
    }
    return false;
}
