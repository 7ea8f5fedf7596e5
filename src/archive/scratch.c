#include "archive/scratch.h"

#include "base/memory.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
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
    if (rmdir(path) != 0) /* which needs no descriptor */
        nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool scratch_init(struct scratch *scratch, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/var/tmp"; /* /tmp is often in memory */
    *scratch = (struct scratch){.path = format_string("%s/unspool-XXXXXX", parent)};
    sigset_t all, before; /* a Ctrl-C must wait until the folder has a janitor, which inherits this mask */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (mkdtemp(scratch->path)) {
        janitor_start(&scratch->janitor, scratch->path);
    } else {
        fail_errno(error, "cannot make a temporary folder in %s (TMPDIR names another place)", parent);
        free(scratch->path);
        scratch->path = NULL;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return scratch->path;
}

void scratch_deinit(struct scratch *scratch)
{
    if (!scratch->path)
        return;
    remove_tree(scratch->path);
    janitor_stop(&scratch->janitor);
    free(scratch->path);
    scratch->path = NULL;
}
