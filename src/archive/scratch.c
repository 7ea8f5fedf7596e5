#include "archive/scratch.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OPEN_FOLDERS = 16,
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* It leaves the terminal's process group, and lets go of the pipes whose readers wait for our end. */
static _Noreturn void be_janitor(const char *path, int lifeline)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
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

bool scratch_init(struct scratch *scratch, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/var/tmp"; /* /tmp is often in memory */
    *scratch = (struct scratch){.path = format_string("%s/unspool-XXXXXX", parent), .lifeline = -1};
    if (!mkdtemp(scratch->path)) {
        free(scratch->path);
        scratch->path = NULL;
        return fail_errno(error, "cannot make a temporary folder in %s (TMPDIR names another place)", parent);
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return true;
    scratch->janitor = fork();
    if (scratch->janitor == 0) {
        close(ends[1]);
        be_janitor(scratch->path, ends[0]);
    }
    close(ends[0]);
    scratch->lifeline = ends[1];
    return true;
}

void scratch_deinit(struct scratch *scratch)
{
    if (!scratch->path)
        return;
    remove_tree(scratch->path);
    if (scratch->janitor > 0) {
        kill(scratch->janitor, SIGKILL); /* a later janitor may have inherited the lifeline */
        waitpid(scratch->janitor, NULL, 0);
    }
    if (scratch->lifeline >= 0)
        close(scratch->lifeline);
    free(scratch->path);
    scratch->path = NULL;
}
