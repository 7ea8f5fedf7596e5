#include "remote/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* In milliseconds. */
enum {
    STEP = 5,
    LAST_PATIENCE = 1000,
};

/* It stays in the terminal's process group, to ask for a password. Ctrl-C, timeout(1) and `kill %1` signal
 * all of that group, but the link must outlast them; OpenSSH leaves alone what it finds ignored. */
static _Noreturn void be_ssh(const char *host, int input, int output, int failure)
{
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    /* Any login shell takes this command alike. All else goes through standard input, unquoted. */
    execlp("ssh", "ssh", "-T", "-oRemoteCommand=none", host, "exec sh", (char *)NULL);
    const int cause = errno;
    _exit(write(failure, &cause, sizeof cause) < 0);
}

bool ssh_open(struct ssh *ssh, const char *host, struct error *error)
{
    int to[2] = {-1, -1}, from[2] = {-1, -1}, failure[2] = {-1, -1};
    const bool has_pipes =
        pipe2(to, O_CLOEXEC) == 0 && pipe2(from, O_CLOEXEC) == 0 && pipe2(failure, O_CLOEXEC) == 0;
    const pid_t pid = has_pipes ? fork() : -1;
    if (pid == 0)
        be_ssh(host, to[0], from[1], failure[1]);
    int cause = errno;
    *ssh = (struct ssh){host, pid, {.input = from[0], .output = to[1]}};
    close(to[0]);
    close(from[1]);
    close(failure[1]);
    const bool is_running = pid > 0 && read(failure[0], &cause, sizeof cause) == 0;
    close(failure[0]);
    errno = cause;
    return is_running || fail_errno(error, "cannot run ssh");
}

static bool await_end(pid_t pid, int patience)
{
    for (int waited = 0; waitpid(pid, NULL, WNOHANG) == 0; waited += STEP) {
        if (waited >= patience)
            return false;
        poll(NULL, 0, STEP);
    }
    return true;
}

void ssh_close(struct ssh *ssh, int patience)
{
    if (!ssh->pid)
        return;
    close(ssh->link.output);
    if (ssh->pid > 0 && !await_end(ssh->pid, patience)) {
        kill(ssh->pid, SIGHUP); /* which lets it restore the terminal after a prompt */
        if (!await_end(ssh->pid, LAST_PATIENCE)) {
            kill(ssh->pid, SIGKILL);
            waitpid(ssh->pid, NULL, 0);
        }
    }
    close(ssh->link.input);
    channel_deinit(&ssh->link);
    ssh->pid = 0;
}
