#include "locate/search/places.h"

#include "base/cursor.h"
#include "base/file.h"
#include "locate/search/cache_alias.h"
#include "locate/search/shared_path.h"
#include "locate/search/unstripped.h"
#include "locate/search/vdso.h"

#include <stdio.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* Free it. */
static char *plain_path(const struct binary_files *files)
{
    return copy_bytes(files->visible.recorded.path, binary_path_length(&files->visible));
}

/* Also with or without /usr: the target may have had /lib as a link that the copy lacks, or the other way. */
static void try_path(struct file_search *search, enum trust trust, const char *root, const char *path)
{
    if (path[0] != '/')
        return;
    search_try(search, trust, root, "%s", path);
    if (search->is_done || !root)
        return;
    const bool has_usr = strncmp(path, "/usr/", 5) == 0;
    const char *rest = has_usr ? path + 4 : path;
    const struct trail *trail = search->trail;
    const bool was_absent =
        trail->attempts.count && trail->attempts.items[trail->attempts.count - 1].verdict == VERDICT_ABSENT;
    if (was_absent &&
        (strncmp(rest, "/lib", 4) == 0 || strncmp(rest, "/bin/", 5) == 0 || strncmp(rest, "/sbin/", 6) == 0))
        search_try(search, trust, root, "%s%s", has_usr ? "" : "/usr", rest);
}

static void try_kernel_paths(struct file_search *search, enum trust trust, const char *root)
{
    static const char *const patterns[][2] = {
        {DEBUG_ROOT "/boot/vmlinux-", ""},
        {DEBUG_ROOT "/lib/modules/", "/vmlinux"},
        {"/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},
    };
    const char *release = search->files->set->target.kernel_release;
    for (size_t i = 0; release && !strchr(release, '/') && i < COUNT_OF(patterns); i++)
        search_try(search, trust, root, "%s%s%s", patterns[i][0], release, patterns[i][1]);
    if (root) {
        search_try(search, trust, root, "/boot/vmlinux");
        search_try(search, trust, root, "/vmlinux");
    }
}

/* Where the recorded machine itself kept the file. */
static void try_recorded_place(struct file_search *search, enum trust trust, const char *root,
                               const char *path)
{
    if (search->files->visible.recorded.kind == BINARY_KERNEL)
        try_kernel_paths(search, trust, root);
    else
        try_path(search, trust, root, path);
}

static bool has_entry(const char *root, const char *path)
{
    if (!root)
        return access(path, F_OK) == 0;
    char *resolved = path_resolve_in_root(root, path);
    free(resolved);
    return resolved != NULL;
}

/* `folder` may be one of perf's build-id caches, or hold a .build-id tree as distributions lay it out. */
static void try_build_id_folder(struct file_search *search, const char *root, const char *folder)
{
    if (search->is_done || !search->id.size)
        return;
    const struct build_id_text id = build_id_format(&search->id);
    char *entry =
        format_string("%.*s/.build-id/%.2s/%s", (int)folder_length(folder), folder, id.hex, id.hex + 2);
    const bool wants_code = search->trail->purpose == PURPOSE_CODE;
    const char *own_name = search->files->visible.recorded.kind == BINARY_VDSO ? "vdso" : "elf";
    char *own = format_string("%s/%s", entry, own_name);
    if (has_entry(root, own)) {
        if (!wants_code)
            search_try(search, TRUST_GIVEN, root, "%s/debug", entry);
        search_try(search, TRUST_GIVEN, root, "%s", own);
    } else {
        search_try(search, TRUST_GIVEN, root, "%s%s", entry, wants_code ? "" : ".debug");
    }
    free(own);
    free(entry);
}

/* The user's own folders are no roots: links in them may lead anywhere. */
static void try_host_folder(struct file_search *search, const char *folder)
{
    if (!search->is_done && folder && has_entry(NULL, folder))
        try_build_id_folder(search, NULL, folder);
}

static void try_given_build_id_folders(struct file_search *search)
{
    const struct search_options *options = &search->files->set->options;
    for (size_t i = 0; i < options->sysroot_count; i++) {
        const char *root = options->sysroots[i];
        try_build_id_folder(search, root, "/.debug");
        try_build_id_folder(search, root, DEBUG_ROOT);
        if (search->id.size && !search->is_done && has_entry(root, "/.build-id"))
            try_build_id_folder(search, root, ""); /* the unpacked output of `perf archive` */
    }
    try_host_folder(search, options->buildid_dir);
}

static void try_host_build_id_folders(struct file_search *search)
{
    if (!search_may_use_host(search->files->set))
        return;
    try_host_folder(search, search->files->set->host_cache);
    try_host_folder(search, DEBUG_ROOT);
}

/* Where only its name speaks for a file, two builds that both fit the recording rule each other out. */
static bool has_rival_builds(const struct file_search *search, const struct loose_file *files, size_t count)
{
    if (search->id.size || search->trail->purpose != PURPOSE_CODE || count < 2)
        return false;
    struct build_id seen = {0};
    bool has_rivals = false;
    for (size_t i = 0; i < count && !has_rivals; i++) {
        struct trail trial = {0};
        search_try(&(struct file_search){.files = search->files, .trail = &trial}, TRUST_GIVEN, NULL, "%s",
                   files[i].path);
        if (trial.image && trial.image->build_id.size) {
            has_rivals = seen.size && !build_id_matches(&seen, &trial.image->build_id);
            seen = trial.image->build_id;
        }
        trail_deinit(&trial);
    }
    return has_rivals;
}

/* By build-id if there is one, else by `name`. */
static void try_debug_dirs(struct file_search *search, const char *name)
{
    struct binary_set *set = search->files->set;
    if (search->is_done || !set->options.debug_dir_count)
        return;
    /* A .build-id tree answers at once, and spares the walk. */
    const size_t attempts_before = search->trail->attempts.count;
    for (size_t i = 0; i < set->options.debug_dir_count; i++)
        try_host_folder(search, set->options.debug_dirs[i]);
    if (search->is_done)
        return;
    trail_forget_absent(search->trail, attempts_before);

    size_t count;
    const struct loose_file *files =
        loose_files_find(&set->loose, &set->options, &search->id, name, set->warnings, &count);
    if (has_rival_builds(search, files, count)) {
        warnings_add(set->warnings,
                     "several builds are named %s, and the recording has no build-id to choose by: "
                     "give the one that ran to --debug-dir, and not the others",
                     name);
        trail_add(search->trail, format_string("several builds named %s", name), VERDICT_UNPROVEN);
        return;
    }
    for (size_t i = 0; i < count; i++)
        search_try(search, TRUST_GIVEN, NULL, "%s", files[i].path);
    for (size_t i = 0; !count && i < set->options.debug_dir_count; i++) {
        char *folder = place_name(set, NULL, set->options.debug_dirs[i]);
        trail_add(search->trail, format_string("anywhere under %s", folder), VERDICT_ABSENT);
        free(folder);
    }
}

static bool may_ask_servers(const struct binary_set *set)
{
    return !set->options.is_offline && debuginfod_is_wanted();
}

static void try_debuginfod(struct file_search *search, enum debuginfod_file file)
{
    struct binary_set *set = search->files->set;
    if (search->is_done || !search->id.size || !search_may_use_host(set) || !may_ask_servers(set))
        return;
    char *path = debuginfod_fetch(&set->debuginfod, file, &search->id, set->warnings);
    if (path)
        search_try(search, TRUST_GIVEN, NULL, "%s", path);
    else
        trail_add(search->trail, copy_string("the servers in DEBUGINFOD_URLS"), VERDICT_ABSENT);
    free(path);
}

char *binary_fetch_source(struct binary *binary, const char *path)
{
    const struct elf_image *image = binary_code(binary) ? binary_code(binary) : binary_debug_file(binary);
    struct binary_set *set = files_of(binary)->set;
    if (!image || !image->build_id.size || path[0] != '/' || !may_ask_servers(set))
        return NULL;
    return debuginfod_fetch_source(&set->debuginfod, path, &image->build_id, set->warnings);
}

/* A process that still runs shows its own root, such as a container's, and even a deleted program. */
static void try_running_process(struct file_search *search, const char *path)
{
    const struct binary_identity *recorded = &search->files->visible.recorded;
    char root[32];
    snprintf(root, sizeof root, "/proc/%d/root", recorded->pid);
    if (search->is_done || recorded->kind != BINARY_FILE || access(root, X_OK) != 0)
        return;
    const size_t attempts_before = search->trail->attempts.count;
    search_try(search, TRUST_GUESS, root, "%s", path);
    if (search->trail->purpose == PURPOSE_CODE)
        search_try(search, TRUST_GUESS, NULL, "/proc/%d/exe", recorded->pid);
    else
        try_build_id_folder(search, root, DEBUG_ROOT);
    if (!search->is_done)
        trail_forget_absent(search->trail, attempts_before);
}

/* What `unspool record --ssh` has fetched, or fetches now. */
static void try_fetched_copy(struct file_search *search)
{
    const struct binary *binary = &search->files->visible;
    const struct binary_set *set = search->files->set;
    if (search->is_done || binary->recorded.kind != BINARY_FILE || !search_may_use_host(set))
        return;
    if (set->options.fetch)
        set->options.fetch(set->options.fetch_context, binary);
    if (search->id.size) {
        try_host_folder(search, set->host_cache);
        return;
    }
    char *path = cache_alias_path(set->host_cache, &binary->recorded, &set->target);
    if (path && access(path, F_OK) == 0)
        search_try(search, TRUST_GIVEN, NULL, "%s", path);
    free(path);
}

static void try_places_of_code(struct file_search *search, const char *path)
{
    const struct search_options *options = &search->files->set->options;
    const enum binary_kind kind = search->files->visible.recorded.kind;
    const bool may_use_host = search_may_use_host(search->files->set);
    if (kind == BINARY_VDSO)
        try_vdsos(search);
    if (!search->id.size) /* any other file would be a guess */
        try_fetched_copy(search);
    if (kind == BINARY_KERNEL && options->vmlinux)
        search_try(search, TRUST_GIVEN, NULL, "%s", options->vmlinux);
    for (size_t i = 0; i < options->sysroot_count; i++)
        try_recorded_place(search, TRUST_GIVEN, options->sysroots[i], path);
    if (may_use_host && !options->sysroot_count)
        try_recorded_place(search, TRUST_HOST, NULL, path);
    try_given_build_id_folders(search);
    try_debug_dirs(search, kind == BINARY_KERNEL ? "vmlinux" : path_name(path));
    if (may_use_host && options->sysroot_count && search->id.size)
        try_recorded_place(search, TRUST_GUESS, NULL, path);
    try_host_build_id_folders(search);
    if (search->id.size && options->fetch)
        try_fetched_copy(search);
    if (may_use_host)
        try_running_process(search, path);
    try_debuginfod(search, DEBUGINFOD_EXECUTABLE);
}

/* The very file that ran comes first, whatever its id. Then one of the likely builds will do, if no other
 * fits. */
static void try_likely_ids(struct file_search *search, const char *path)
{
    struct binary_files *files = search->files;
    if (search_may_use_host(files->set) && !files->set->options.sysroot_count) {
        try_path(search, TRUST_GUESS, NULL, path);
        try_running_process(search, path);
        trail_forget_absent(search->trail, 0);
    }
    if (search->is_done)
        return;
    struct trail best = {0};
    size_t fitting = 0;
    array_for_each (id, &files->likely_ids) {
        struct trail trial = {0};
        try_places_of_code(&(struct file_search){.files = files, .trail = &trial, .id = *id}, path);
        fitting += trial.image != NULL;
        const bool is_better = trial.image || id == files->likely_ids.items;
        trail_deinit(is_better ? &best : &trial);
        if (is_better)
            best = trial;
    }
    if (fitting > 1) {
        trail_deinit(&best);
        trail_add(search->trail, format_string("%zu builds with this path", fitting), VERDICT_UNPROVEN);
    } else if (best.image || !search->trail->attempts.count) {
        trail_deinit(search->trail);
        *search->trail = best;
    } else {
        trail_deinit(&best);
    }
}

void find_code(struct binary_files *files)
{
    struct file_search search = {
        .files = files, .trail = &files->code, .id = files->visible.recorded.build_id};
    char *path = plain_path(files);
    search_replay(&search);
    if (files->likely_ids.count)
        try_likely_ids(&search, path);
    else
        try_places_of_code(&search, path);
    free(path);
}

/* The name of the debug file, or null. */
static const char *read_debuglink(const struct elf_image *code, uint32_t *checksum)
{
    if (!code)
        return NULL;
    struct cursor cursor =
        cursor_over(elf_section_bytes(code, elf_find_section(code, ".gnu_debuglink")), code->swap);
    const char *name = cursor_string(&cursor);
    cursor_skip(&cursor, -cursor.position & 3);
    *checksum = cursor_u32(&cursor);
    return cursor.failed || !*name ? NULL : path_name(name);
}

static void try_debuglink(struct file_search *search, const char *root, const char *path, const char *link)
{
    if (!link || path[0] != '/')
        return;
    const int length = (int)(path_name(path) - path);
    if (strcmp(link, path_name(path)) != 0)
        search_try(search, TRUST_GIVEN, root, "%.*s%s", length, path, link);
    search_try(search, TRUST_GIVEN, root, "%.*s.debug/%s", length, path, link);
    search_try(search, TRUST_GIVEN, root, DEBUG_ROOT "%.*s%s", length, path, link);
}

void find_debug_file(struct binary_files *files)
{
    const struct search_options *options = &files->set->options;
    const struct elf_image *code = files->code.image;
    struct file_search search = {
        .files = files,
        .trail = &files->debug,
        .id = code ? code->build_id : files->visible.recorded.build_id,
    };
    const char *link = read_debuglink(code, &search.checksum);
    if (debug_detail(code) == DETAIL_FULL || (!code && (!search.id.size || is_other_file_of_path(files))))
        return;
    char *path = plain_path(files);

    search_replay(&search);
    if (files->visible.recorded.kind == BINARY_KERNEL && options->vmlinux)
        search_try(&search, TRUST_GIVEN, NULL, "%s", options->vmlinux);
    try_given_build_id_folders(&search);
    for (size_t i = 0; i < options->sysroot_count; i++) {
        try_debuglink(&search, options->sysroots[i], path, link);
        if (!code || i) /* a later sysroot may hold an unstripped copy */
            try_recorded_place(&search, TRUST_GIVEN, options->sysroots[i], path);
    }
    if (search.id.size || link)
        try_debug_dirs(&search, link ? link : "");
    try_unstripped_copies(&search, path_name(path));
    try_host_build_id_folders(&search);
    if (search_may_use_host(files->set) && (search.id.size || (link && !options->sysroot_count))) {
        try_debuglink(&search, NULL, path, link);
        if (!code || strcmp(code->path, path) != 0)
            try_recorded_place(&search, TRUST_GUESS, NULL, path);
        if (code && strncmp(code->path, "/proc/", 6) == 0)
            try_running_process(&search, path);
    }
    try_debuginfod(&search, DEBUGINFOD_DEBUGINFO);
    free(path);
}

/* The rest of `found` after the innermost sysroot that holds it, or null. */
static const char *path_in_sysroots(const struct search_options *options, const char *found)
{
    const char *inner = NULL;
    for (size_t i = 0; i < options->sysroot_count; i++) {
        const size_t length = folder_length(options->sysroots[i]);
        if (strncmp(found, options->sysroots[i], length) == 0 && found[length] == '/' &&
            (!inner || found + length > inner))
            inner = found + length;
    }
    return inner;
}

/* From the folder of `neighbour`, which was found under a sysroot or elsewhere. */
static void try_beside(struct file_search *search, const struct elf_image *neighbour, const char *path)
{
    if (!neighbour || !search_may_use_host(search->files->set))
        return;
    const struct search_options *options = &search->files->set->options;
    const char *inner = path_in_sysroots(options, neighbour->path);
    char *real = inner ? copy_string(inner) : realpath(neighbour->path, NULL);
    for (size_t i = 0; real && i < (inner ? options->sysroot_count : 1); i++)
        search_try(search, TRUST_GIVEN, inner ? options->sysroots[i] : NULL, "%.*s%s",
                   (int)(path_name(real) - real), real, path);
    free(real);
}

void find_companion(struct binary_files *files, struct trail *trail, const char *path,
                    const struct build_id *id, companion_test *test, const void *context)
{
    const struct search_options *options = &files->set->options;
    struct file_search search = {
        .files = files,
        .trail = trail,
        .id = id ? *id : (struct build_id){0},
        .test = test,
        .test_context = context,
    };
    search_replay(&search);
    for (size_t i = 0; path && path[0] == '/' && i < options->sysroot_count; i++)
        search_try(&search, TRUST_GIVEN, options->sysroots[i], "%s", path);
    const struct elf_image *const neighbours[] = {files->debug.image, files->code.image};
    for (size_t i = 0; path && i < COUNT_OF(neighbours); i++) {
        if (path[0] != '/')
            try_beside(&search, neighbours[i], path);
        if (path_name(path) != path)
            try_beside(&search, neighbours[i], path_name(path));
    }
    try_given_build_id_folders(&search);
    if (path && path[0] == '/' && search_may_use_host(files->set) &&
        (search.id.size || test || !options->sysroot_count))
        search_try(&search, TRUST_GUESS, NULL, "%s", path);
    try_debug_dirs(&search, path ? path_name(path) : "");
    try_host_build_id_folders(&search);
    try_debuginfod(&search, DEBUGINFOD_DEBUGINFO);
}
