#include "record/system/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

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
    const int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0) {
        fail_errno(error, "cannot wait for signals");
        return -1;
    }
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
