#include "remote/recorders.h"

#include "base/file.h"

#include <fnmatch.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A static recorder needs only the kernel, so the word size of the board's own programs does not matter.
 * Under `linux32`, a 64-bit kernel calls itself armv8l or i686. */
static const struct machine_row {
    const char *pattern;
    const char *recorders[2];
} machines[] = {
    {"x86_64", {"x86-64", "i386"}}, {"i?86", {"i386", "x86-64"}}, {"aarch64", {"arm64", "armhf"}},
    {"armv8l", {"arm64", "armhf"}}, {"armv7l", {"armhf"}},        {"riscv64", {"riscv64"}},
};

static const struct machine_row *row_of(const char *machine)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (fnmatch(machines[i].pattern, machine, 0) == 0)
            return &machines[i];
    return NULL;
}

/* Takes over `path`. */
static bool add_if_present(recorder_paths *paths, char *path)
{
    const bool is_present = access(path, R_OK) == 0;
    if (is_present)
        array_push(paths, path);
    else
        free(path);
    return is_present;
}

static void add_static(recorder_paths *paths, const char *own_folder, const char *name)
{
    const char *chosen = getenv("UNSPOOL_RECORDERS");
    if (chosen && *chosen)
        add_if_present(paths, format_string("%s/unspool-record-%s", chosen, name));
    else if (!add_if_present(paths, format_string("%s/static/unspool-record-%s", own_folder, name)))
        add_if_present(paths, format_string("%s/../lib/unspool/unspool-record-%s", own_folder, name));
}

bool recorders_find(const char *machine, recorder_paths *paths, struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    char *own_folder = path_folder(program ? program : "");
    const struct machine_row *row = row_of(machine);
    for (size_t i = 0; row && i < COUNT_OF(row->recorders) && row->recorders[i]; i++)
        add_static(paths, own_folder, row->recorders[i]);
    /* This host's own will do where the board has its libraries. */
    struct utsname host = {0};
    uname(&host);
    if (strcmp(host.machine, machine) == 0)
        add_if_present(paths, format_string("%s/unspool-record", own_folder));
    free(own_folder);
    free(program);
    if (paths->count)
        return true;
    if (!row)
        return fail(error, "the board is a '%s', for which unspool has no recorder", machine);
    return fail(error,
                "the board needs unspool-record-%s, which is not installed: 'make static' builds it, and "
                "UNSPOOL_RECORDERS may name its folder",
                row->recorders[0]);
}
