#include "cli/annotating.h"

#include <sys/stat.h>

static bool require_folder(const char *option, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, "--%s: %s", option, path);
    return S_ISDIR(status.st_mode) || fail(error, "--%s: %s is not a folder", option, path);
}

bool annotating_parse(struct invocation *invocation, struct annotate_options *options, struct error *error)
{
    struct arena *arena = &invocation->strings;
    struct path_mapping *mappings = arena_allocate(arena, (invocation->given.count + 1) * sizeof *mappings);
    const char **folders = arena_allocate(arena, (invocation->given.count + 1) * sizeof *folders);
    const struct search_options *binaries = &invocation->resolving.search;
    *options = (struct annotate_options){
        .search = {mappings, 0, folders, 0, binaries->sysroots, binaries->sysroot_count},
        .disassembler = {invocation_option(invocation, "objdump"),
                         invocation_option(invocation, "disassembler-style")},
        .keeps_mangled = !invocation->names.demangle,
    };
    array_for_each (given, &invocation->given) {
        const char *folder = given->argument;
        if (strcmp(given->name, "source-map") == 0) {
            const char *equals = strchr(given->argument, '=');
            if (!equals || !equals[1])
                return fail(error, "--source-map takes FROM=TO, not '%s'", given->argument);
            folder = equals + 1;
            mappings[options->search.mapping_count++] = (struct path_mapping){
                arena_copy(arena, given->argument, (size_t)(equals - given->argument)), folder};
        } else if (strcmp(given->name, "source-dir") == 0) {
            folders[options->search.folder_count++] = folder;
        } else {
            continue;
        }
        if (!require_folder(given->name, folder, error))
            return false;
    }
    return true;
}

static bool has_samples(const struct listed_file *file)
{
    array_for_each (line, &file->lines)
        if (line->total)
            return true;
    return false;
}

void annotating_warn(const struct listing *listing, const struct annotate_options *options,
                     struct warnings *warnings)
{
    if (listing->why_no_text)
        warnings_add(warnings, "no instructions of %s: %s", listing->function->name, listing->why_no_text);
    if (options->without_source)
        return;
    if (!listing->files.count)
        warnings_add(warnings, "no source of %s: %s has no line information for it", listing->function->name,
                     listing->function->frame->binary->short_name);
    bool has_told_of_missing = false;
    array_for_each (file, &listing->files) {
        if (file->source.doubt)
            warnings_add(warnings, "%s %s", file->source.found_at, file->source.doubt);
        if (file->source.state == SOURCE_MISSING && has_samples(file) && !has_told_of_missing) {
            warnings_add(warnings, "cannot find %s; --source-map or --source-dir tells where it is",
                         file->path);
            has_told_of_missing = true;
        }
    }
}
