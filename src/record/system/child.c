#include "record/system/child.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_program(const char *path)
{
    struct stat status;
    if (access(path, X_OK) != 0 || stat(path, &status) != 0)
        return false;
    errno = EACCES; /* as exec has it for a folder */
    return S_ISREG(status.st_mode);
}

/* Why exec would fail, as far as that shows without trying; zero if it would not. */
static int foresee_failure(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? 0 : errno;
    const char *folders = getenv("PATH");
    if (!folders)
        return 0;
    int cause = ENOENT;
    do {
        const int length = (int)strcspn(folders, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", length, folders, length ? "/" : "", name);
        if (is_program(path))
            return 0;
        cause = errno == EACCES && access(path, F_OK) == 0 ? EACCES : cause;
        folders += length;
    } while (*folders++);
    return cause;
}

static int status_for(int cause)
{
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

static _Noreturn void wait_and_execute(int channel, char *const *arguments, int recording)
{
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(0);
    if (recording == STDOUT_FILENO)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    else if (recording > STDERR_FILENO && recording != channel)
        close(recording);
    execvp(arguments[0], arguments);
    const int cause = errno;
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(status_for(cause));
}

bool child_prepare(struct child *child, char *const *arguments, int recording, struct error *error)
{
    /* Now, so that a mistyped command does not push an earlier recording aside. */
    errno = foresee_failure(arguments[0]);
    if (errno) {
        *child = (struct child){.has_ended = true, .exit_status = status_for(errno)};
        return fail_errno(error, "cannot run %s", arguments[0]);
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start %s", arguments[0]);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the exit status would be thrown away */
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        wait_and_execute(ends[1], arguments, recording);
    }
    if (pid < 0) {
        fail_errno(error, "cannot start %s", arguments[0]);
        close(ends[0]);
    } else {
        *child = (struct child){.pid = pid, .name = arguments[0], .channel = ends[0], .is_waiting = true};
    }
    close(ends[1]);
    return pid > 0;
}

static void close_channel(struct child *child)
{
    close(child->channel);
    child->is_waiting = false;
}

static void reap(struct child *child, int flags)
{
    int status;
    if (!child->pid || child->has_ended || waitpid(child->pid, &status, flags) != child->pid)
        return;
    child->has_ended = true;
    child->exit_status = shell_status(status);
}

bool child_release(struct child *child, struct error *error)
{
    int cause = 0;
    const bool is_alive = send(child->channel, "", 1, MSG_NOSIGNAL) == 1;
    const bool runs = is_alive && read(child->channel, &cause, sizeof cause) != (ssize_t)sizeof cause;
    close_channel(child);
    if (runs)
        return true;
    reap(child, 0);
    if (!is_alive) /* perhaps before anything listened for SIGCHLD */
        return fail(error, "%s was killed before it could start", child->name);
    errno = cause;
    return fail_errno(error, "cannot run %s", child->name);
}

void child_deinit(struct child *child)
{
    if (!child->is_waiting)
        return;
    close_channel(child);
    reap(child, 0);
}

bool child_has_ended(struct child *child)
{
    reap(child, WNOHANG);
    return child->has_ended;
}
