#include "live/keeper.h"

#include "base/clock.h"
#include "base/shell_status.h"
#include "live/descendants.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* In milliseconds. */
enum {
    RECORDER_GRACE = 3000,
    STRAGGLER_GRACE = 2000,
    LOOK_GAP = 20,
};

enum {
    KEEPERS = 0, /* the ends of a channel */
    CALLERS = 1,
};

struct channels {
    int orders[2], output[2], errors[2];
};

struct child {
    pid_t pid; /* zero once it has ended */
    int status;
};

static void reap(struct child *recorder)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == recorder->pid)
            *recorder = (struct child){0, shell_status(status)};
    }
}

/* Until the recorder has ended or the orders have. An order is the number of a signal. */
static void obey(int orders, struct child *recorder)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    struct pollfd watches[] = {{orders, POLLIN, 0}, {signalfd(-1, &children, SFD_NONBLOCK), POLLIN, 0}};
    for (reap(recorder); recorder->pid; reap(recorder)) {
        poll(watches, COUNT_OF(watches), -1);
        struct signalfd_siginfo ended;
        while (read(watches[1].fd, &ended, sizeof ended) > 0)
            continue;
        unsigned char number;
        if (watches[0].revents && read(orders, &number, 1) != 1)
            return;
        if (watches[0].revents)
            descendants_signal(number);
    }
}

static bool wait_a_little(uint64_t deadline, struct child *recorder)
{
    poll(NULL, 0, LOOK_GAP);
    reap(recorder);
    return clock_milliseconds() < deadline;
}

/* The recorder first: it finishes its stream and ends its command in good order, also through ssh. */
static void end_all(struct child *recorder)
{
    if (recorder->pid) {
        kill(recorder->pid, SIGTERM);
        descendants_signal(SIGCONT);
    }
    uint64_t deadline = clock_milliseconds() + RECORDER_GRACE;
    while (recorder->pid && wait_a_little(deadline, recorder))
        continue;
    if (!descendants_signal(SIGTERM))
        return;
    deadline = clock_milliseconds() + STRAGGLER_GRACE;
    while (descendants_signal(SIGCONT) && wait_a_little(deadline, recorder))
        continue;
    deadline = clock_milliseconds() + STRAGGLER_GRACE;
    while (descendants_signal(SIGKILL) && wait_a_little(deadline, recorder))
        continue;
}

static void close_ends(const struct channels *channels, int end)
{
    close(channels->orders[end]);
    close(channels->output[end]);
    close(channels->errors[end]);
}

static _Noreturn void run_recorder(const struct keeper_options *options, const struct channels *channels)
{
    dup2(channels->output[KEEPERS], STDOUT_FILENO);
    if (options->takes_errors)
        dup2(channels->errors[KEEPERS], STDERR_FILENO);
    close_ends(channels, KEEPERS);
    if (options->hides_input)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    _exit(options->run(options->arguments));
}

static _Noreturn void keep(const struct keeper_options *options, const struct channels *channels)
{
    close_ends(channels, CALLERS);
    if (options->hides_terminal)
        setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t all, earlier;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &earlier);
    struct child recorder = {.pid = fork(), .status = 1};
    if (recorder.pid == 0) {
        sigprocmask(SIG_SETMASK, &earlier, NULL);
        run_recorder(options, channels);
    }
    close(channels->output[KEEPERS]);
    close(channels->errors[KEEPERS]);
    if (recorder.pid > 0) {
        obey(channels->orders[KEEPERS], &recorder);
        end_all(&recorder);
    }
    _exit(recorder.status);
}

/* The caller's end is the one to read. */
static bool open_pipe(int *ends)
{
    int plain[2];
    if (pipe2(plain, O_CLOEXEC) != 0)
        return false;
    ends[CALLERS] = plain[0];
    ends[KEEPERS] = plain[1];
    return true;
}

bool keeper_start(struct keeper *keeper, const struct keeper_options *options, struct error *error)
{
    struct channels channels = {{-1, -1}, {-1, -1}, {-1, -1}};
    signal(SIGCHLD, SIG_DFL); /* were it ignored, exit statuses would be thrown away */
    const bool is_ready = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels.orders) == 0 &&
                          open_pipe(channels.output) &&
                          (!options->takes_errors || open_pipe(channels.errors));
    const pid_t pid = is_ready ? fork() : -1;
    if (pid == 0)
        keep(options, &channels);
    if (pid < 0) {
        fail_errno(error, "cannot start the recorder");
        close_ends(&channels, CALLERS);
    } else {
        *keeper = (struct keeper){pid, channels.orders[CALLERS], channels.output[CALLERS],
                                  channels.errors[CALLERS]};
    }
    close_ends(&channels, KEEPERS);
    return pid > 0;
}

void keeper_pause(const struct keeper *keeper, bool is_paused)
{
    const unsigned char number = is_paused ? SIGSTOP : SIGCONT;
    send(keeper->orders, &number, 1, MSG_NOSIGNAL);
}

void keeper_dismiss(const struct keeper *keeper)
{
    shutdown(keeper->orders, SHUT_WR);
}

int keeper_finish(struct keeper *keeper)
{
    close(keeper->orders);
    int status = 0;
    waitpid(keeper->pid, &status, 0);
    keeper->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
