#include "archive/janitor.h"

#include "archive/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* It leaves the terminal's process group, and lets go of the pipes whose readers wait for our end. */
static _Noreturn void be_janitor(const char *path, int lifeline)
{
    setsid();
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (descriptor != lifeline)
            close(descriptor);
    char nothing;
    while (read(lifeline, &nothing, 1) < 0 && errno == EINTR)
        ;
    remove_tree(path);
    _exit(0);
}

void janitor_start(struct janitor *janitor, const char *folder)
{
    *janitor = (struct janitor){.folder = folder, .lifeline = -1};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    janitor->pid = fork();
    if (janitor->pid == 0) {
        close(ends[1]);
        be_janitor(folder, ends[0]);
    }
    close(ends[0]);
    janitor->lifeline = ends[1];
}

void janitor_stop(struct janitor *janitor)
{
    if (janitor->pid > 0) {
        kill(janitor->pid, SIGKILL); /* a later janitor may have inherited the lifeline */
        waitpid(janitor->pid, NULL, 0);
    }
    if (janitor->lifeline >= 0)
        close(janitor->lifeline);
}
