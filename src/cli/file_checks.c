#include "cli/file_checks.h"

#include "base/file.h"
#include "base/shard_names.h"
#include "cli/option_groups.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_dash(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool find_file(const char *path, int descriptor_for_dash, struct stat *status)
{
    return (is_dash(path) ? fstat(descriptor_for_dash, status) : stat(path, status)) == 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_part_of_recording(const char *output, const char *input)
{
    char *recording = recording_folder(input), *path = recording ? realpath(output, NULL) : NULL;
    char *folder = path ? path_folder(path) : NULL;
    struct stat read, written;
    const bool is_part = folder && stat(recording, &read) == 0 && stat(folder, &written) == 0 &&
                         is_same_file(&read, &written) && is_header_or_shard_name(path_name(path));
    free(folder);
    free(path);
    free(recording);
    return is_part;
}

static bool overwrites(const char *output, const char *input)
{
    struct stat read, written;
    return input && find_file(input, STDIN_FILENO, &read) && find_file(output, STDOUT_FILENO, &written) &&
           S_ISREG(written.st_mode) && (is_same_file(&read, &written) || is_part_of_recording(output, input));
}

static bool spares(const struct invocation *invocation, const char *input, struct error *error)
{
    const char *output = invocation->output ? invocation->output : "-";
    return !overwrites(output, input) ||
           fail(error, "will not write over the input, %s", is_dash(input) ? output : input);
}

/* Each FILE of a command's own options, such as diff's --before-vmlinux, is one that it reads. */
static bool spares_files_of_options(const struct invocation *invocation, struct error *error)
{
    for (struct option_walk walk = {.table = command_options(invocation->command)}; options_next(&walk);) {
        if (!walk.option->argument || strcmp(walk.option->argument, "FILE") != 0)
            continue;
        array_for_each (given, &invocation->given)
            if (strcmp(given->name, walk.option->name) == 0 && !spares(invocation, given->argument, error))
                return false;
    }
    return true;
}

bool check_files(const struct invocation *invocation, struct error *error)
{
    array_for_each (input, &invocation->inputs) {
        if (is_dash(*input) && isatty(STDIN_FILENO))
            return fail(error, "standard input is a terminal, not a recording");
        if (!spares(invocation, *input, error))
            return false;
    }
    const struct search_options *search = &invocation->resolving.search;
    return spares(invocation, search->kallsyms, error) && spares(invocation, search->vmlinux, error) &&
           spares_files_of_options(invocation, error);
}
