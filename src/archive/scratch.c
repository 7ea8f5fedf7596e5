#include "archive/scratch.h"

#include "base/memory.h"

#include <ftw.h>
#include <stdio.h>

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

bool scratch_init(struct scratch *scratch, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/var/tmp"; /* /tmp is often in memory */
    *scratch = (struct scratch){.path = format_string("%s/unspool-XXXXXX", parent)};
    if (!mkdtemp(scratch->path)) {
        free(scratch->path);
        scratch->path = NULL;
        return fail_errno(error, "cannot make a temporary folder in %s (TMPDIR names another place)", parent);
    }
    janitor_start(&scratch->janitor, scratch->path);
    return true;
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
