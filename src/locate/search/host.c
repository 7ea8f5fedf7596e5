/* A set of binaries whose files are sought on this host. */
#include "locate/cache_folder.h"
#include "locate/manifest.h"
#include "locate/search/places.h"

#include <errno.h>
#include <sys/stat.h>

enum place_type {
    FOLDER_ONLY,
    FILE_ONLY,
    FILE_OR_PIPE,
    FOLDER_OR_FILE,
};

static bool check_place(const char *option, const char *path, enum place_type type, struct error *error)
{
    struct stat status;
    if (!path)
        return true;
    if (stat(path, &status) != 0)
        return fail_errno(error, "%s %s", option, path);
    if (type == FOLDER_ONLY && !S_ISDIR(status.st_mode))
        return fail(error, "%s %s: not a directory", option, path);
    if (type == FILE_ONLY && !S_ISREG(status.st_mode))
        return fail(error, "%s %s: not a regular file", option, path);
    if (type == FILE_OR_PIPE && !S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return fail(error, "%s %s: not a regular file or a pipe", option, path);
    return true;
}

static bool check_vmlinux(const char *path, struct error *error)
{
    if (!check_place("--vmlinux", path, FILE_ONLY, error))
        return false;
    struct elf_image *image = path ? elf_image_open(NULL, path, error) : NULL;
    if (path && !image && errno == ENOEXEC)
        fail(error, "--vmlinux %s: not an ELF file; if all you have is a boot image, use --kallsyms", path);
    const bool is_usable = !path || image;
    elf_image_close(image);
    return is_usable;
}

static bool check_places(const struct search_options *options, struct error *error)
{
    for (size_t i = 0; i < options->debug_dir_count; i++)
        if (!check_place("--debug-dir", options->debug_dirs[i], FOLDER_OR_FILE, error))
            return false;
    for (size_t i = 0; i < options->sysroot_count; i++)
        if (!check_place("--sysroot", options->sysroots[i], FOLDER_ONLY, error))
            return false;
    return check_place("--buildid-dir", options->buildid_dir, FOLDER_ONLY, error) &&
           check_place("--jit-dir", options->jit_dir, FOLDER_ONLY, error) &&
           check_place("--kallsyms", options->kallsyms, FILE_OR_PIPE, error) &&
           check_vmlinux(options->vmlinux, error);
}

static void deinit(struct binary_set *set)
{
    manifest_destroy(set->manifest);
    loose_files_deinit(&set->loose);
    debuginfod_deinit(&set->debuginfod);
    free(set->host_cache);
}

struct binary_set *binary_set_create(const struct search_options *options, struct warnings *warnings,
                                     struct error *error)
{
    static const struct finder finder = {find_code, find_debug_file, find_companion, deinit};
    if (!check_places(options, error))
        return NULL;
    struct manifest *manifest = options->archive_dir ? manifest_read(options->archive_dir, error) : NULL;
    if (options->archive_dir && !manifest)
        return NULL;
    struct binary_set *set = allocate(1, sizeof *set);
    set->finder = &finder;
    set->options = *options;
    set->jit_options = (struct jit_options){
        .jit_dir = options->jit_dir,
        .sysroots = options->sysroots,
        .sysroot_count = options->sysroot_count,
        .only_in_jit_dir = options->archive_dir != NULL,
        .may_be_this_host = true,
    };
    set->warnings = warnings;
    set->manifest = manifest;
    set->host_cache = build_id_cache_folder();
    return set;
}
